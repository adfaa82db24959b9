"""Turns a torch module into an ONNX graph whose linear layers multiply integers."""

import logging
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from scipy.linalg import hadamard

# Without VNNI a CPU adds two neighbouring products in 16 bits, which overflow if their weights pass this.
PAIR_LIMIT = 128


def to_onnx(
    module: torch.nn.Module, example: Sequence[torch.Tensor], free_axes: Sequence[int]
) -> onnx.ModelProto:
    """The float32 graph. `free_axes` may take any size in every input; in the example each must exceed 1."""
    shapes = [{axis: torch.export.Dim.DYNAMIC for axis in free_axes if axis < x.ndim} for x in example]
    for chatty in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(chatty).setLevel(logging.ERROR)
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(module.eval(), tuple(example), dynamic_shapes=shapes, verbose=False)
    assert program is not None
    return program.model_proto


def quantize_linear_layers(
    model: onnx.ModelProto, rotation: int = 16, fine_steps: bool = True
) -> onnx.ModelProto:
    """Rewrites, in place, each product with a weight matrix to run in int8.

    Every row of the input (a token) gets its own scale. ONNX Runtime's own dynamic quantisation takes one
    scale from the whole batch, which would let a post's score move with its batch mates.

    A few of a transformer's activations are huge, and leave the rest of their row little precision. So
    inputs and weights are first turned by one Hadamard matrix of the size `rotation`, a power of two. That
    spreads the huge ones out and keeps the product, which cuts the error to a third for about 2% of the time.
    With `fine_steps`, such weights get more precision.
    """
    graph = model.graph
    matrices = {tensor.name: tensor for tensor in graph.initializer if len(tensor.dims) == 2}
    turn = (hadamard(rotation) / rotation**0.5).astype(np.float32)
    nodes = []
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in matrices:
            rows, name = node.input[0], node.output[0]
            weights = numpy_helper.to_array(matrices[node.input[1]])
            if is_rotated := len(weights) % rotation == 0:
                weights = (turn @ weights.reshape(-1, rotation, weights.shape[1])).reshape(weights.shape)
                nodes += _rotation(rows, rows := f"{name}.turned")
            if is_rotated and fine_steps:
                steps = _steps_for_pairs(weights)
            else:
                steps = np.maximum(np.abs(weights).max(axis=0), 1e-12) / (PAIR_LIMIT // 2)
            graph.initializer.extend(
                [
                    numpy_helper.from_array(np.round(weights / steps).astype(np.int8), f"{name}.weights"),
                    numpy_helper.from_array(steps.astype(np.float32), f"{name}.steps"),
                ]
            )
            nodes += _int8_product(rows, name)
        else:
            nodes.append(node)
    constants: dict[str, Any] = {
        "last_axis": [-1],
        "tiny": np.float32(1e-12),
        "step": np.float32(1 / 127),
        "zero": np.uint8(128),
        "turn": turn,
        "blocks": [-1, rotation],
    }
    graph.initializer.extend(numpy_helper.from_array(np.array(v), f"int8.{k}") for k, v in constants.items())
    used = {name for node in nodes for name in node.input}
    for name in matrices.keys() - used:
        graph.initializer.remove(matrices[name])
    graph.ClearField("node")
    graph.node.extend(nodes)
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return model


def halve_vocabulary(model: onnx.ModelProto) -> onnx.ModelProto:
    """Stores the token embeddings in half precision, in place. They are most of a multilingual model."""
    graph = model.graph
    table = max(graph.initializer, key=lambda tensor: tensor.dims[0] if len(tensor.dims) == 2 else 0)
    [(place, lookup)] = [(place, node) for place, node in enumerate(graph.node) if table.name in node.input]
    table.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(table).astype(np.float16), table.name))
    for described in graph.value_info:
        if described.name == table.name:
            described.type.tensor_type.elem_type = onnx.TensorProto.FLOAT16
    rows, lookup.output[0] = lookup.output[0], "half_rows"
    graph.node.insert(place + 1, helper.make_node("Cast", ["half_rows"], [rows], to=onnx.TensorProto.FLOAT))
    return model


def _steps_for_pairs(weights: NDArray[np.float32]) -> NDArray[np.float32]:
    """The finest step for each column at which no two neighbours, once rounded, pass the limit together."""
    pairs = weights.reshape(-1, 2, weights.shape[1])
    reach = np.maximum(pairs.clip(min=0).sum(axis=1), -pairs.clip(max=0).sum(axis=1)).max(axis=0)
    steps: NDArray[np.float32] = np.maximum(reach, 1e-12) / (PAIR_LIMIT - 1)
    return steps


def _rotation(rows: str, name: str) -> list[onnx.NodeProto]:
    return [
        helper.make_node("Shape", [rows], [f"{name}.shape"]),
        helper.make_node("Reshape", [rows, "int8.blocks"], [f"{name}.blocks"]),
        helper.make_node("MatMul", [f"{name}.blocks", "int8.turn"], [f"{name}.flat"]),
        helper.make_node("Reshape", [f"{name}.flat", f"{name}.shape"], [name]),
    ]


def _int8_product(rows: str, name: str) -> list[onnx.NodeProto]:
    """Scales each row to [-1, 1], multiplies as integers, and scales the result back."""
    return [
        helper.make_node("Abs", [rows], [f"{name}.sizes"]),
        helper.make_node("ReduceMax", [f"{name}.sizes", "int8.last_axis"], [f"{name}.peak"]),
        helper.make_node("Max", [f"{name}.peak", "int8.tiny"], [f"{name}.scale"]),
        helper.make_node("Div", [rows, f"{name}.scale"], [f"{name}.unit"]),
        helper.make_node("QuantizeLinear", [f"{name}.unit", "int8.step", "int8.zero"], [f"{name}.bytes"]),
        helper.make_node(
            "MatMulIntegerToFloat",
            [f"{name}.bytes", f"{name}.weights", "int8.step", f"{name}.steps", "int8.zero"],
            [f"{name}.product"],
            domain="com.microsoft",
        ),
        helper.make_node("Mul", [f"{name}.product", f"{name}.scale"], [name]),
    ]
