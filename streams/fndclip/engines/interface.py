"""What an engine provides."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from streams.fndclip.preprocess import Pixels, Tokens

# Raise it when a change to preprocessing, the network or its export outdates cached graphs and features.
ENGINE_VERSION = 3

EngineName = Literal["int8", "torch", "half"]
Features = NDArray[np.float32]

HeadRunner = Callable[[Sequence[tuple[Features, Features]]], Iterable[Sequence[Features]]]
"""Runs the head on each post's rows of text and image features: risks, similarities, modality weights."""


class Encoders(Protocol):
    """A row of the result depends on the call's other inputs only by rounding, and in int8 not at all."""

    batch_size: int
    """The most that one call is given, which bounds its memory."""

    def encode_texts(self, texts: Sequence[Tokens]) -> Features:
        """For each text, BERT's features followed by CLIP's."""

    def encode_images(self, images: Sequence[Pixels]) -> Features:
        """For each image, the ResNet's features followed by CLIP's."""


@runtime_checkable
class JpegEncoders(Protocol):
    def encode_jpegs(self, images: Sequence[bytes]) -> dict[bytes, Features]:
        """The features of those images that the engine can decode by itself."""
