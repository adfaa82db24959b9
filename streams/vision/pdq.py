"""PDQ, Meta's perceptual hash of 256 bits. Its Python binding needs a C++ compiler to install."""

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

BITS = 256
SAME_IMAGE_BITS = 31
"""Meta's advice for the most bits in which the hashes of copies differ."""

_GRID = 64
_LEAST_QUALITY = 50
_DCT = np.cos(np.pi / 2 / _GRID * np.outer(np.arange(1, 17), 2 * np.arange(_GRID) + 1))


def pdq_hashes(image: Image.Image) -> list[bytes]:
    """The image's hash, and its mirror image's. An image with too little detail has none."""
    grid = _grid(np.asarray(image.convert("F")))
    steps = sum(int(np.abs(np.diff(grid, axis=axis) * 100 / 255).astype(int).sum()) for axis in (0, 1))
    return [_hash(grid), _hash(grid[:, ::-1])] if steps // 90 >= _LEAST_QUALITY else []


def _grid(luminance: NDArray[np.float32]) -> NDArray[np.float32]:
    """Blurred twice with a box of half a cell, and sampled in the middle of each cell."""
    height, width = luminance.shape
    box = (-(-width // (2 * _GRID)), -(-height // (2 * _GRID)))
    for _ in range(2):
        luminance = np.asarray(cv2.blur(luminance, box, anchor=((box[0] - 1) // 2, (box[1] - 1) // 2)))
    rows, columns = (((np.arange(_GRID) + 0.5) * side / _GRID).astype(int) for side in (height, width))
    return np.asarray(luminance[np.ix_(rows, columns)])


def _hash(grid: NDArray[np.float32]) -> bytes:
    frequencies = (_DCT @ grid @ _DCT.T).ravel()
    return np.packbits((frequencies > np.median(frequencies))[::-1]).tobytes()
