"""The model's score of a post."""

from typing import Literal

from streams.core.events import ModalityWeights, SkippedImage
from streams.core.fields import Frozen


class Score(Frozen):
    model: str
    threshold: float
    risk: float | None = None
    unscored: Literal["language", "unreadable"] | None = None
    """Why there is no risk."""
    similarity: float | None = None
    weights: ModalityWeights | None = None
    skipped_images: tuple[SkippedImage, ...] = ()
    """The images that the model was given and could not use."""
