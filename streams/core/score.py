"""The model's score of a post, and the screen's label for it."""

from collections.abc import Sequence
from typing import Literal

from streams.core.events import ModalityWeights, ScreenLabel, SkippedImage
from streams.core.evidence import Match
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


def triage(score: Score, matches: Sequence[Match], is_reported: bool) -> tuple[ScreenLabel, str | None]:
    """The label and its reason. A risk only chooses what gets checked: it never calls a post false."""
    if matches:
        return "escalated", "match"
    if is_reported:
        return "escalated", "reported"
    if score.risk is None:
        return "unscored", score.unscored
    return ("escalated", "risk") if score.risk >= score.threshold else ("low_risk", None)
