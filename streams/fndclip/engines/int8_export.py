"""Exports each part of the torch module for the int8 engine."""

from collections.abc import Sequence
from pathlib import Path

import onnx
import torch

from streams.fndclip.bundle import Bundle, Encoding
from streams.fndclip.encoders import Bert, ImageEncoder, load_clip, load_resnet
from streams.fndclip.head import load_head
from streams.fndclip.preprocess import Pixels
from streams.int8.convolutions import Ranges, measure_ranges, quantize_convolutions
from streams.int8.export import quantize_linear_layers, to_onnx


def export_bert(encoding: Encoding, path: Path) -> None:
    onnx.save(quantize_linear_layers(text_graph(Bert(encoding.bert))), path)


def export_clip_text(encoding: Encoding, path: Path) -> None:
    onnx.save(quantize_linear_layers(text_graph(load_clip(encoding.clip)[0])), path)


def export_clip_image(encoding: Encoding, path: Path) -> None:
    onnx.save(quantize_linear_layers(image_graph(load_clip(encoding.clip)[1])), path)


def export_resnet(encoding: Encoding, path: Path) -> None:
    quantize_convolutions(_resnet_graph(encoding), encoding.resnet_ranges, path)


def export_head(bundle: Bundle, path: Path) -> None:
    """The head is too small to gain from int8."""
    shape = bundle.manifest.architecture
    example = [torch.ones(2, shape.text_width), torch.ones(2, shape.image_width)]
    onnx.save(to_onnx(load_head(bundle), example, free_axes=[0]), path)


def measure_resnet_ranges(encoding: Encoding, images: Sequence[Pixels]) -> Ranges:
    return measure_ranges(_resnet_graph(encoding), (image.resnet[None] for image in images))


def text_graph(encoder: torch.nn.Module) -> onnx.ModelProto:
    ids, mask = torch.ones(2, 2, 8, dtype=torch.int64)
    return to_onnx(encoder, [ids.clone(), mask.clone()], free_axes=[0, 1])


def image_graph(encoder: ImageEncoder) -> onnx.ModelProto:
    return to_onnx(encoder, [torch.ones(2, encoder.side, encoder.side, 3, dtype=torch.uint8)], free_axes=[0])


def _resnet_graph(encoding: Encoding) -> onnx.ModelProto:
    assert encoding.resnet
    return image_graph(load_resnet(encoding.resnet, encoding.resnet_side))
