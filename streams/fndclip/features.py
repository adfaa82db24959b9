"""Encodes each distinct text and image once."""

from collections.abc import Callable, MutableMapping, Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np

from streams.core.concurrency import thread_pool
from streams.core.events import SkippedImage
from streams.core.fields import digest
from streams.core.post import Content
from streams.fndclip.bundle import Architecture, Encoding
from streams.fndclip.engines.interface import Encoders, Features, JpegEncoders
from streams.fndclip.preprocess import Pixels, Preprocessor
from streams.intake.decoding import BadImage

FeatureCache = MutableMapping[str, bytes]
"""In memory when serving, on disk when training."""


@dataclass(frozen=True)
class PostFeatures:
    passages: list[Features]
    images: list[Features]
    skipped_images: tuple[SkippedImage, ...]

    @property
    def is_readable(self) -> bool:
        return bool(self.passages or self.images)

    def pairs(self, shape: Architecture) -> tuple[Features, Features]:
        """Rows that put each passage beside each image. Zeros stand for a missing text or image."""
        passages = self.passages or [np.zeros(shape.text_width, np.float32)]
        images = self.images or [np.zeros(shape.image_width, np.float32)]
        if len(passages) == len(images) == 1:
            return passages[0][None], images[0][None]
        return np.repeat(passages, len(images), axis=0), np.tile(images, (len(passages), 1))


class Featurizer:
    def __init__(self, encoding: Encoding, encoders: Encoders, cache: FeatureCache) -> None:
        self._preprocessor = Preprocessor(encoding)
        self._encoders, self._cache = encoders, cache
        self._reads_images = encoding.resnet is not None
        self._text_key = digest("text", encoding.bert.sha256, encoding.clip.sha256)
        self._image_key = digest("image", encoding.model_dump_json(exclude={"bert"}))

    def __call__(self, contents: Sequence[Content]) -> list[PostFeatures]:
        passages = self._preprocessor.passages([content.text for content in contents])
        texts = self._once([text for post in passages for text in post], self._text_key, self._encode_texts)
        images = self._once([i for c in contents for i in c.images], self._image_key, self._encode_images)
        return [
            _gather([texts[text] for text in post], [images[image] for image in content.images])
            for post, content in zip(passages, contents, strict=True)
        ]

    def _once[Item: (str, bytes)](
        self, items: list[Item], key: str, encode: Callable[[list[Item]], Sequence[Features | BadImage]]
    ) -> dict[Item, Features | BadImage]:
        keys = {item: digest(key, item) for item in items}
        found: dict[Item, Features | BadImage] = {
            item: np.frombuffer(known, np.float32) for item in keys if (known := self._cache.get(keys[item]))
        }
        # In order of length, an engine that pads has little to pad.
        missing = sorted(keys.keys() - found.keys(), key=len)
        for chunk in batched(missing, self._encoders.batch_size):
            for item, features in zip(chunk, encode(list(chunk)), strict=True):
                found[item] = features
                if not isinstance(features, BadImage):
                    self._cache[keys[item]] = features.tobytes()
        return found

    def _encode_texts(self, texts: list[str]) -> list[Features]:
        return list(self._encoders.encode_texts(self._preprocessor.tokens(texts)))

    def _encode_images(self, images: list[bytes]) -> list[Features | BadImage]:
        if not self._reads_images:
            return [BadImage("the model was trained on text alone")] * len(images)
        done = self._encoders.encode_jpegs(images) if isinstance(self._encoders, JpegEncoders) else {}
        decoded = list(thread_pool().map(self._decode, [image for image in images if image not in done]))
        usable = [pixels for pixels in decoded if isinstance(pixels, Pixels)]
        rows = iter(self._encoders.encode_images(usable) if usable else ())
        others = (next(rows) if isinstance(pixels, Pixels) else pixels for pixels in decoded)
        return [done[image] if image in done else next(others) for image in images]

    def _decode(self, image: bytes) -> Pixels | BadImage:
        try:
            return self._preprocessor.pixels(image)
        except BadImage as error:
            return error


def _gather(passages: list[Features | BadImage], images: list[Features | BadImage]) -> PostFeatures:
    return PostFeatures(
        passages=[row for row in passages if not isinstance(row, BadImage)],
        images=[row for row in images if not isinstance(row, BadImage)],
        skipped_images=tuple(
            SkippedImage(index=index, reason=str(image))
            for index, image in enumerate(images)
            if isinstance(image, BadImage)
        ),
    )
