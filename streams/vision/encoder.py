"""Encodes an image for the search of known photos and for the gate, whichever FND-CLIP is published."""

import threading
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import structlog
from PIL import Image

from streams.cache import built_once
from streams.hub import check_earlier_download, from_pretrained, loading
from streams.int8.session import Session
from streams.int8.text_model import Vector

# The evidence index stores its vectors, and the gate is fitted on its states.
IMAGE_ENCODER = "facebook/dinov2-small"
WIDTH = 384

_SIDE = 84
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_loading = threading.Lock()


class EncodedImage(NamedTuple):
    vector: Vector
    """Of unit length. Copies of an image have a high cosine."""
    states: Vector
    """The class token, and the patches' mean and maximum."""


def encode(image: Image.Image) -> EncodedImage:
    """The whole image is squeezed into a square, because a meme's words stand at its edges."""
    square = image.resize((_SIDE, _SIDE), Image.Resampling.BICUBIC, reducing_gap=3)
    with _loading:
        session = _session()
    tokens = session(np.asarray(square)[None])[0][0]
    whole, patches = tokens[0], tokens[1:]
    return EncodedImage(
        whole / np.linalg.norm(whole), np.concatenate([whole, patches.mean(0), patches.max(0)])
    )


def build_image_encoder() -> Path:
    with loading("image encoder", IMAGE_ENCODER):
        return built_once("vision/encoder-1", _export, _check) / "model.onnx"


@cache
def _session() -> Session:
    return Session(build_image_encoder())


def _check(folder: Path) -> None:
    check_earlier_download(IMAGE_ENCODER)
    Session(folder / "model.onnx")


def _export(folder: Path) -> None:
    structlog.get_logger().info("building the image encoder, once", model=IMAGE_ENCODER)
    import onnx
    import torch

    from streams.int8.export import quantize_linear_layers, to_onnx

    class Network(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = from_pretrained("AutoModel", IMAGE_ENCODER, attn_implementation="eager")

        def forward(self, pixels: torch.Tensor) -> object:
            scaled = (pixels.float() / 255 - torch.tensor(_MEAN)) / torch.tensor(_DEVIATION)
            return self.model(pixel_values=scaled.permute(0, 3, 1, 2)).last_hidden_state

    graph = to_onnx(Network(), [torch.ones(1, _SIDE, _SIDE, 3, dtype=torch.uint8)], free_axes=[])
    onnx.save(quantize_linear_layers(graph), folder / "model.onnx")
