"""Runs a language model's linear layers in int8, whatever its architecture."""

import tempfile
from pathlib import Path

import onnx
import torch
from onnx import TensorProto, helper, numpy_helper

from streams.int8.export import quantize_linear_layers
from streams.int8.session import Session

_BLOCK = 64


def quantize(network: torch.nn.Module, threads: int) -> None:
    """In place, and layer by layer, so that the whole model is never in memory as float32."""
    for name in [name for name, _ in network.named_modules()]:
        layer = network.get_submodule(name)
        if isinstance(layer, torch.nn.Linear) and layer.in_features % _BLOCK == 0:
            network.set_submodule(name, _Int8Linear(layer, threads))
    network.float()


class _Int8Linear(torch.nn.Module):
    def __init__(self, layer: torch.nn.Linear, threads: int) -> None:
        super().__init__()
        weights = layer.weight.detach().float().T.contiguous()
        graph = helper.make_graph(
            [helper.make_node("MatMul", ["rows", "weights"], ["product"])],
            "linear",
            [helper.make_tensor_value_info("rows", TensorProto.FLOAT, None)],
            [helper.make_tensor_value_info("product", TensorProto.FLOAT, None)],
            [numpy_helper.from_array(weights.numpy(), "weights")],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)
        # A session that is given a graph's bytes keeps them, which would double the memory.
        with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
            onnx.save(quantize_linear_layers(model, _BLOCK, fine_steps=False), file.name)
            self._session = Session(Path(file.name), threads)
        self.bias = layer.bias

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        product = torch.from_numpy(self._session(rows.numpy())[0])
        return product if self.bias is None else product + self.bias
