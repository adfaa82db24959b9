"""What is computed for each image of a post, once however often it is posted."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached
from PIL import Image

from streams.core.fields import digest
from streams.int8.text_model import Vector
from streams.intake.decoding import BadImage, decode, is_long, scaled_to_read
from streams.vision.copies import THUMBNAIL_SIDE
from streams.vision.encoder import encode
from streams.vision.frames import framed_photo
from streams.vision.gate import may_hold_words
from streams.vision.ocr import FLAT_COLOUR, Reading, read_words
from streams.vision.pdq import pdq_hashes
from streams.vision.scripts import Script

_REMEMBERED = 4096
# It bounds the time that a post takes. A thousand letters take about a second.
_LETTERS_OF_A_POST = 6000


class Fingerprint(NamedTuple):
    """Of one view."""

    vector: Vector
    hashes: list[bytes]


class ImageSummary(NamedTuple):
    fingerprints: list[Fingerprint]
    may_hold_words: bool


class ImageWords(NamedTuple):
    texts: tuple[str, ...]
    """Of each image that has words."""
    is_whole: bool


def views_of(data: bytes) -> list[Image.Image]:
    """The whole image, and then any photo that is framed in it. A blank image has none."""
    image = decode(data, THUMBNAIL_SIDE)
    return [view for view in (image, framed_photo(image)) if view and not _is_blank(view)]


@cached(LRUCache(_REMEMBERED), key=digest, condition=threading.Condition())
def summarize(data: bytes) -> ImageSummary:
    if not (views := _views_if_readable(data)):
        return ImageSummary([], may_hold_words=False)
    encoded, hashes = list(map(encode, views)), hashes_of(data, views)
    fingerprints = [Fingerprint(each.vector, its) for each, its in zip(encoded, hashes, strict=True)]
    # Squeezed into a square, a long image shows the encoder too little.
    return ImageSummary(fingerprints, is_long(views[0]) or may_hold_words(encoded[0].states))


@cached(LRUCache(_REMEMBERED), key=lambda data, *_: digest(data), condition=threading.Condition())
def hashes_of(data: bytes, views: Sequence[Image.Image] = ()) -> list[list[bytes]]:
    """Of each view. It needs no model. A caller that has the views spares it decoding the image."""
    return list(map(pdq_hashes, views or _views_if_readable(data)))


@dataclass(frozen=True)
class ImageReader:
    scripts: tuple[Script, ...] = ()

    def read_likely(self, images: Sequence[bytes]) -> ImageWords:
        """Only those that pass the gate."""
        return self.read(_likely(images))

    def read_likely_first(self, images: Sequence[bytes]) -> ImageWords:
        """What `read_likely` gives, and the words of the other images too."""
        likely = self.read_likely(images)
        others = self.read([image for image in images if not summarize(image).may_hold_words])
        return ImageWords(likely.texts + others.texts, likely.is_whole and others.is_whole)

    def read(self, images: Sequence[bytes]) -> ImageWords:
        readings = self._readings(images).values()
        texts = tuple(reading.text for reading in readings if reading.text)
        return ImageWords(texts, all(reading.is_whole for reading in readings))

    def cut_short(self, images: Sequence[bytes]) -> list[int]:
        """The places of those in which `read_likely` leaves words unread, at the limit for a post."""
        readings = self._readings(_likely(images))
        return [place for place, image in enumerate(images) if readings.get(image, Reading()).is_cut_short]

    def _readings(self, images: Sequence[bytes]) -> dict[bytes, Reading]:
        """Each may take an equal share of the work that is left, so that no image can hide the next."""
        distinct, letters_left, readings = dict.fromkeys(images), _LETTERS_OF_A_POST, dict[bytes, Reading]()
        for place, image in enumerate(distinct):
            readings[image] = _read(image, self.scripts, letters_left // (len(distinct) - place))
            letters_left -= readings[image].letters
        return readings


def _views_if_readable(data: bytes) -> list[Image.Image]:
    try:
        return views_of(data)
    except BadImage:
        return []


def _likely(images: Sequence[bytes]) -> list[bytes]:
    return [image for image in images if summarize(image).may_hold_words]


@cached(
    LRUCache(_REMEMBERED),
    key=lambda *given: digest(given[0], repr(given[1:])),
    condition=threading.Condition(),
)
def _read(data: bytes, scripts: tuple[Script, ...], most_letters: int) -> Reading:
    try:
        return read_words(scaled_to_read(data), scripts, most_letters)
    except BadImage:
        return Reading(is_whole=False)


def _is_blank(image: Image.Image) -> bool:
    return bool(np.ptp(np.asarray(image.convert("L"))) < FLAT_COLOUR)
