"""Static int8 for convolutional networks: activation ranges are measured once, so no batch affects them."""

import logging
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnxruntime import quantization
from onnxruntime.quantization import calibrate

from streams.int8.session import Session

Ranges = dict[str, tuple[float, float]]

_QUANTIZED = ["Conv", "Relu", "Add", "MaxPool"]
# A ResNet's stem and first stage cause most of int8's error, and gain least from it.
_FLOAT_CONVOLUTIONS = 11


def measure_ranges(model: onnx.ModelProto, batches: Iterable[NDArray[Any]]) -> Ranges:
    """The least and greatest value of each activation over the batches. Changes `model`."""
    activations = _activations(model)
    model.graph.ClearField("output")
    model.graph.output.extend(onnx.ValueInfoProto(name=tensor) for tensor in activations.values())
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(model, path := Path(folder) / "probe.onnx")
        probe = Session(path)
        extremes = np.array([[(x.min(), x.max()) for x in probe(batch)] for batch in batches])
    lows, highs = extremes[..., 0].min(axis=0), extremes[..., 1].max(axis=0)
    return {
        name: (round(float(low), 2), round(float(high), 2))
        for name, low, high in zip(activations, lows, highs, strict=True)
    }


def quantize_convolutions(model: onnx.ModelProto, ranges: Ranges, path: Path) -> None:
    tensors = {
        tensor: tuple(np.array([bound], np.float32) for bound in ranges[name])
        for name, tensor in _activations(model).items()
    }
    convolutions = [place for place, node in enumerate(model.graph.node) if node.op_type == "Conv"]
    logging.disable(logging.WARNING)  # It advises a clean-up that the exporter has already done.
    try:
        with tempfile.TemporaryDirectory() as folder:
            saved = Path(folder) / "ranges.json"
            calibrate.save_tensors_data(
                calibrate.TensorsData(calibrate.CalibrationMethod.MinMax, tensors), saved
            )
            quantization.quantize_static(
                model,
                path,
                calibration_cache_path=saved,
                op_types_to_quantize=_QUANTIZED,
                nodes_to_exclude=[
                    node.name for node in model.graph.node[: convolutions[_FLOAT_CONVOLUTIONS]]
                ],
                activation_type=quantization.QuantType.QUInt8,
                per_channel=True,
                reduce_range=True,
            )
    finally:
        logging.disable(logging.NOTSET)


def _activations(model: onnx.ModelProto) -> dict[str, str]:
    """Names each tensor by its place, like `Conv.7`. An exporter's own names change between its releases."""
    seen: Counter[str] = Counter()
    activations = {}
    for node in model.graph.node:
        if node.op_type in _QUANTIZED:
            activations[f"{node.op_type}.{seen[node.op_type]}"] = node.output[0]
            seen[node.op_type] += 1
    return activations
