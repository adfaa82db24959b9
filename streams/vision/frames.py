"""Finds the photo inside bars, a border, a caption's margin or a screenshot."""

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

Box = tuple[int, int, int, int]

_AREA = 320**2
_NESTED_FRAMES = 3
_SHARE_OF_THE_EDGE = 0.2
_SAME_COLOUR = 6
# Wider than a letter's stroke.
_THIN = np.ones((7, 7), np.uint8)
_LEAST_SIDE = 40
_MOST_OF_IT = 0.9


def framed_photo(image: Image.Image) -> Image.Image | None:
    """None if the image has no frame, or nothing in it."""
    scale = min((_AREA / (image.width * image.height)) ** 0.5, 1)
    width, height = max(round(image.width * scale), 1), max(round(image.height * scale), 1)
    pixels = np.asarray(image.resize((width, height), Image.Resampling.BOX))
    left, top, inner_width, inner_height = 0, 0, width, height
    for _ in range(_NESTED_FRAMES):
        if not (box := _largest_block(pixels[top : top + inner_height, left : left + inner_width])):
            break
        left, top, inner_width, inner_height = left + box[0], top + box[1], box[2], box[3]
    if inner_width * inner_height > _MOST_OF_IT * width * height:
        return None
    return image.crop((left / scale, top / scale, (left + inner_width) / scale, (top + inner_height) / scale))


def _largest_block(pixels: NDArray[np.uint8]) -> Box | None:
    """Of what differs from the flat colour along the edge."""
    if min(pixels.shape[:2]) < _LEAST_SIDE:
        return None
    edge = np.concatenate([pixels[1], pixels[-2], pixels[:, 1], pixels[:, -2]]).astype(int)
    shades = (edge // 4) @ [1, 64, 64**2]
    values, counts = np.unique(shades, return_counts=True)
    colour = np.median(edge[shades == values[counts.argmax()]], axis=0)
    if (np.abs(edge - colour).max(1) <= _SAME_COLOUR / 2).mean() < _SHARE_OF_THE_EDGE:
        return None
    differs = ~cv2.inRange(pixels, colour - _SAME_COLOUR, colour + _SAME_COLOUR)
    _, _, blocks, _ = cv2.connectedComponentsWithStats(cv2.morphologyEx(differs, cv2.MORPH_OPEN, _THIN))
    left, top, width, height, _ = max(blocks[1:].tolist(), key=lambda block: block[4], default=[0] * 5)
    return (left, top, width, height) if min(width, height) >= _LEAST_SIDE else None
