"""Confirms that one image is a copy of another, by laying it over the other and comparing their details."""

import io
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

THUMBNAIL_SIDE = 384

Grey = NDArray[np.uint8]

_POINTS = 500
_LEAST_PAIRS = 6
_DISTINCT_PAIR = 0.8
_COMPARED_SIDE = 256
_LEAST_SIDE = 24
_WINDOW = (15, 15)
_LEAST_DETAIL = 4
_LEAST_CORRELATION = 0.7
_LEAST_DETAILED = 0.03
_FLAT = 0.6


class _Strictness(NamedTuple):
    shown: float
    """The share of the known image's details that a copy must show."""
    agreeing: float
    """The share of those that must agree. A caption may cover the rest."""


_PHOTO = _Strictness(shown=0.25, agreeing=0.6)
# Two screenshots of one account differ in little but a sentence.
_GRAPHIC = _Strictness(shown=0.8, agreeing=0.92)


class Thumbnail:
    def __init__(self, image: Image.Image) -> None:
        self.image = image.convert("L")
        self.image.info.clear()
        self.image.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
        self.pixels: Grey = np.asarray(self.image)

    def jpeg(self) -> bytes:
        data = io.BytesIO()
        self.image.save(data, "JPEG")
        return data.getvalue()

    @cached_property
    def mirrored(self) -> Thumbnail:
        return Thumbnail(self.image.transpose(Image.Transpose.FLIP_LEFT_RIGHT))

    @cached_property
    def points(self) -> Any:
        """SIFT's keypoints, and their descriptors."""
        return cv2.SIFT.create(_POINTS, contrastThreshold=0.02).detectAndCompute(self.pixels, None)


def is_copy(image: Thumbnail, known: Thumbnail) -> bool:
    shades = np.convolve(np.bincount(known.pixels.ravel()), np.ones(9))
    needed = _GRAPHIC if shades.max() > _FLAT * known.pixels.size else _PHOTO
    return any(_agrees(copy, known.pixels, placed, needed) for copy, placed in _alignments(image, known))


def _alignments(image: Thumbnail, known: Thumbnail) -> Iterator[tuple[Grey, NDArray[Any]]]:
    """Affine maps that may lay the image, or its mirror image, over the known one. The cheapest are first."""
    for each in image, image.mirrored:
        yield each.pixels, np.diag([*np.divide(known.image.size, image.image.size), 1])[:2]
    for each in image, image.mirrored:
        if (alignment := _align_points(each, known)) is not None:
            yield each.pixels, alignment


def _align_points(copy: Thumbnail, known: Thumbnail) -> Any:
    """The affine map that most pairs of like keypoints agree on, or None."""
    (points, descriptors), (known_points, known_descriptors) = copy.points, known.points
    if min(len(points), len(known_points)) < _LEAST_PAIRS:
        return None
    pairs = [
        (points[best.queryIdx].pt, known_points[best.trainIdx].pt)
        for best, second in cv2.BFMatcher().knnMatch(descriptors, known_descriptors, k=2)
        if best.distance < _DISTINCT_PAIR * second.distance
    ]
    if len(pairs) < _LEAST_PAIRS:
        return None
    alignment, _ = cv2.estimateAffine2D(*np.array(pairs, np.float32).swapaxes(0, 1).copy())
    return alignment


def _agrees(copy: Grey, known: Grey, alignment: NDArray[Any], needed: _Strictness) -> bool:
    """They are compared at the resolution of the coarser one."""
    enlargement = max(float(np.linalg.norm(alignment[:, :2], 2)), 1)
    scale = min(_COMPARED_SIDE / max(known.shape), 1 / enlargement)
    width, height = round(known.shape[1] * scale), round(known.shape[0] * scale)
    if min(width, height) < _LEAST_SIDE:
        return False
    # The last channel marks where the copy has pixels.
    marked = np.dstack([copy, np.full_like(copy, 255)])
    laid = cv2.resize(
        cv2.warpAffine(marked, alignment, known.shape[::-1]), (width, height), interpolation=cv2.INTER_AREA
    )
    ours = _details(laid[..., 0])
    theirs = _details(cv2.resize(known, (width, height), interpolation=cv2.INTER_AREA))
    our_energy, their_energy, shared = (
        cv2.blur(product, _WINDOW) for product in (ours * ours, theirs * theirs, ours * theirs)
    )
    is_shown = cv2.erode(laid[..., 1], np.ones(_WINDOW, np.uint8)) == 255
    is_detailed = their_energy > _LEAST_DETAIL
    compared = is_detailed & is_shown
    if compared.sum() < max(needed.shown * is_detailed.sum(), _LEAST_DETAILED * width * height):
        return False
    agrees = shared > _LEAST_CORRELATION * np.sqrt(np.abs(our_energy * their_energy)) + 1e-3
    return bool(agrees[compared].mean() >= needed.agreeing)


def _details(pixels: NDArray[Any]) -> NDArray[Any]:
    """Without noise, and without the light and shade that many images share."""
    grey = pixels.astype(np.float32)
    details: NDArray[Any] = cv2.GaussianBlur(grey, (0, 0), 1) - cv2.GaussianBlur(grey, (0, 0), 3)
    return details
