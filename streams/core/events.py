"""The stages' outputs: label events, and escalations to the verifier."""

from datetime import UTC, datetime
from typing import Literal, get_args

from pydantic import AwareDatetime, Field

from streams.core.evidence import Match
from streams.core.fields import Frozen, digest
from streams.core.post import Content, Source
from streams.core.verdict import Rationale, Verdict, VerdictLabel, VerifyLabel

ScreenLabel = Literal["low_risk", "escalated", "unscored", "retracted"]
LABELS = get_args(Literal[ScreenLabel, VerifyLabel])
# Readers add days to a label's time, and change its zone, which must not overflow.
EARLIEST, LATEST = datetime(1000, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)


class ModalityWeights(Frozen):
    """How much attention FND-CLIP gave each of its three views of a post, from 0 to 1."""

    text: float
    image: float
    fused: float


class SkippedImage(Frozen):
    """An image that was left out, wholly or in part. `index` counts from 0 in the post's `images`."""

    index: int
    reason: str


class LabelEvent(Frozen):
    schema_version: Literal[1] = 1
    event_id: str
    post_id: str
    content_hash: str
    stage: Literal["screen", "verify"]
    label: ScreenLabel | VerdictLabel
    risk: float | None = None
    threshold: float | None = None
    reason: str | None = None
    model: str | None = None
    evidence: str | None = None
    labeled_at: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC), gt=EARLIEST, lt=LATEST)
    source: Source | None = None
    revision: str | None = Field(None, description="The platform's own name for this version of the post.")
    language: str | None = Field(None, description="The post's language, where it is plain.")
    similarity: float | None = None
    weights: ModalityWeights | None = None
    skipped_images: tuple[SkippedImage, ...] = ()
    matches: tuple[Match, ...] = ()
    verdict: Verdict | None = None
    rationale: Rationale | None = None

    @property
    def is_last(self) -> bool:
        """Whether no further label follows for this version of the post."""
        return self.label != "escalated"

    def verified(
        self,
        label: VerifyLabel,
        *,
        reason: str | None,
        evidence: str | None,
        matches: tuple[Match, ...],
        verdict: Verdict | None,
    ) -> "LabelEvent":
        """The `verify` event that follows this `screen` event."""
        return self.model_copy(
            update={
                "event_id": digest("verify", self.event_id),
                "stage": "verify",
                "label": label,
                "reason": reason,
                "evidence": evidence,
                "labeled_at": datetime.now(UTC),
                "matches": matches,
                "verdict": verdict,
                "rationale": None,
            }
        )


class Escalation(Frozen):
    """A post to check, with its images scaled down to JPEGs so that it fits a broker's default 1 MB."""

    schema_version: Literal[1] = 1
    event: LabelEvent
    content: Content
    created_at: datetime | None = None
    image_texts: tuple[str, ...] | None = None
    """The words of each image that has any. None, if the screen did not read them."""
    has_unread_images: bool = Field(default_factory=lambda fields: bool(fields["event"].skipped_images))
    """Whether the post has an image that is not here, or one with words that could not be read."""
