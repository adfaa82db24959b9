"""The quick engine for GPUs: half precision, CUDA graphs, and JPEGs decoded on the device.

It has not been run on a GPU. On a CPU it does the same without the graphs, which is how it is tested.
"""

import io
import sys
from collections.abc import Callable, Sequence

import torch
from PIL import ExifTags, Image
from torch import Tensor
from torch.nn import functional
from torchvision.io import ImageReadMode, decode_jpeg

from streams.fndclip.engines.interface import Features
from streams.fndclip.engines.torch import DEVICE, pad, stack
from streams.fndclip.network import Backbone, PaddedText
from streams.fndclip.preprocess import Pixels, Tokens

_TOKEN_STEP = 16
# A larger JPEG is quicker on the CPU, which can decode it at a fraction of its size.
_LARGEST_JPEG = 4_000_000


class HalfEncoders:
    batch_size = 256

    def __init__(self, backbone: Backbone) -> None:
        self._backbone = backbone = (
            backbone.to(DEVICE, torch.half).to(memory_format=torch.channels_last).eval()
        )
        self._bert, self._clip_text = _Graphs(backbone.bert), _Graphs(backbone.clip_text)
        self._images = _Graphs(backbone.encode_image)

    @torch.inference_mode()
    def encode_texts(self, texts: Sequence[Tokens]) -> Features:
        bert = self._bert(*_stepped([text.bert for text in texts]))
        clip = self._clip_text(
            *_stepped([text.clip for text in texts], len(self._backbone.clip_text.positions))
        )
        return torch.cat([bert, clip], 1).cpu().numpy()

    @torch.inference_mode()
    def encode_images(self, images: Sequence[Pixels]) -> Features:
        return self._images(*stack(images)).cpu().numpy()

    @torch.inference_mode()
    def encode_jpegs(self, images: Sequence[bytes]) -> dict[bytes, Features]:
        if not (self._backbone.resnet and (jpegs := list(filter(_is_plain_jpeg, images)))):
            return {}
        try:
            data = [torch.frombuffer(bytearray(jpeg), dtype=torch.uint8) for jpeg in jpegs]
            decoded = decode_jpeg(data, ImageReadMode.RGB, DEVICE)
        except RuntimeError:
            return {}  # One is damaged, and Pillow will say which.
        side = self._backbone.clip_image.side
        squares = _as_bytes(torch.cat([_resized(_centre(image), side) for image in decoded]))
        smaller = _as_bytes(_resized(squares, self._backbone.resnet.side))
        features = self._images(*(pixels.permute(0, 2, 3, 1) for pixels in (smaller, squares)))
        return dict(zip(jpegs, features.cpu().numpy(), strict=True))


class _Graphs:
    """Runs a network as a CUDA graph for each shape. Padding batches to a power of two keeps them few."""

    def __init__(self, network: Callable[..., Tensor]) -> None:
        self._network = network
        self._graphs: dict[torch.Size, Callable[..., Tensor]] = {}
        self._memory = torch.cuda.graph_pool_handle() if DEVICE == "cuda" else None

    def __call__(self, *inputs: Tensor) -> Tensor:
        count = len(inputs[0])
        rows = torch.arange(2 ** (count - 1).bit_length(), device=DEVICE).clamp(max=count - 1)
        padded = [tensor[rows] for tensor in inputs]
        if (shape := padded[0].shape) not in self._graphs:
            self._graphs[shape] = self._capture(padded) if self._memory else self._network
        return self._graphs[shape](*padded)[:count].float()

    def _capture(self, inputs: Sequence[Tensor]) -> Callable[..., Tensor]:
        self._network(*inputs)  # Libraries choose their kernels on a first run, which cannot be captured.
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool=self._memory):
            output = self._network(*inputs)

        def replay(*values: Tensor) -> Tensor:
            for slot, value in zip(inputs, values, strict=True):
                slot.copy_(value)
            graph.replay()
            return output

        return replay


def _stepped(texts: Sequence[list[int]], most: int = sys.maxsize) -> PaddedText:
    """Padded to one of a few lengths."""
    longest = max(map(len, texts))
    return pad(texts, DEVICE, min(longest + -longest % _TOKEN_STEP, most))


def _is_plain_jpeg(data: bytes) -> bool:
    """Whether it needs nothing that only Pillow does, such as turning it upright or converting CMYK."""
    try:
        with Image.open(io.BytesIO(data), formats=["JPEG"]) as image:
            is_upright = image.getexif().get(ExifTags.Base.Orientation, 1) == 1
            return is_upright and image.mode == "RGB" and image.width * image.height <= _LARGEST_JPEG
    except (OSError, ValueError, SyntaxError):
        return False


def _centre(image: Tensor) -> Tensor:
    _, height, width = image.shape
    side = min(height, width)
    top, left = (height - side) // 2, (width - side) // 2
    return image[None, :, top : top + side, left : left + side]


def _resized(squares: Tensor, side: int) -> Tensor:
    """As `Preprocessor.pixels` does it with Pillow."""
    return functional.interpolate(squares.float(), side, mode="bicubic", antialias=True)


def _as_bytes(pixels: Tensor) -> Tensor:
    return pixels.round().clamp(0, 255).to(torch.uint8)
