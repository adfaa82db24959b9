"""The stages' outputs: label events, and escalations to the verifier."""

import operator
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal, Self, get_args

from pydantic import AwareDatetime, Field

from streams.core.evidence import Match
from streams.core.fields import Frozen, digest
from streams.core.post import Content, Post, Source, as_web_address
from streams.core.verdict import Citation, Rationale, Verdict, VerdictLabel, VerifyLabel

ScreenLabel = Literal["low_risk", "escalated", "unscored", "retracted"]
LABELS = get_args(Literal[ScreenLabel, VerifyLabel])
# Readers add days to a label's time, and change its zone, which must not overflow.
EARLIEST, LATEST = datetime(1000, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)
_PREVIEW_CHARACTERS = 4000


class ModalityWeights(Frozen):
    """How much attention FND-CLIP gave each of its three views of a post, from 0 to 1."""

    text: float
    image: float
    fused: float


class SkippedImage(Frozen):
    """An image that was left out, wholly or in part. `index` counts from 0 in the post's `images`."""

    index: int
    reason: str
    in_part: bool = Field(False, description="Whether some of it was read.", exclude_if=operator.not_)
    temporary: bool = Field(
        False, description="Whether the failure may pass, so it is tried again.", exclude_if=operator.not_
    )


class PostPreview(Frozen):
    """Enough of a post for a moderator to judge it. Long texts are cut."""

    text: str = ""
    attached_text: str = ""
    image_texts: tuple[str, ...] = Field((), description="The words that were read in its images.")
    images: tuple[str | None, ...] = Field((), description="Each image's URL, or null if it came inline.")
    url: str | None = None
    visibility: Literal["public", "private"] = "public"

    @classmethod
    def of(cls, post: Post, image_texts: Sequence[str]) -> Self:
        return cls(
            text=post.text[:_PREVIEW_CHARACTERS],
            attached_text=post.attached_text[:_PREVIEW_CHARACTERS],
            image_texts=tuple(text[: _PREVIEW_CHARACTERS // len(image_texts)] for text in image_texts),
            images=tuple(map(as_web_address, post.images)),
            url=post.url,
            visibility=post.visibility,
        )

    @property
    def is_whole(self) -> bool:
        return max(len(self.text), len(self.attached_text)) < _PREVIEW_CHARACTERS

    @property
    def words(self) -> str:
        return "\n".join(filter(None, [self.text, self.attached_text, *self.image_texts]))


class LabelEvent(Frozen):
    schema_version: Literal[1] = 1
    event_id: str
    post_id: str
    author: str | None = None
    content_hash: str
    post_hash: str | None = Field(
        None,
        description="If the post has images: a hash of its text and their addresses, not their bytes.",
        exclude_if=operator.not_,
    )
    is_edit: bool = Field(
        False, description="Whether the record's `op` is `update`.", exclude_if=operator.not_
    )
    is_private: bool = Field(False, exclude_if=operator.not_)
    is_reported: bool = Field(
        False, description="Whether a user reported the post.", exclude_if=operator.not_
    )
    trend: str | None = Field(
        None, description="The spreading claim of which the post is an example.", exclude_if=operator.not_
    )
    stage: Literal["screen", "verify"]
    label: ScreenLabel | VerdictLabel
    risk: float | None = None
    threshold: float | None = None
    reason: str | None = None
    cause: str | None = Field(None, description="On a later check only: why it was made.")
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
    post: PostPreview | None = Field(None, description="On a `verify` event that may be reviewed.")

    @property
    def posted_at(self) -> datetime:
        """When this version of the post came."""
        return self.source.timestamp if self.source else self.labeled_at

    @property
    def seen_at(self) -> datetime:
        """The same, but never after its label: a producer's clock may run ahead of ours."""
        return min(self.posted_at, self.labeled_at)

    @property
    def is_last(self) -> bool:
        """Whether no further label follows for this version of the post."""
        return self.label != "escalated"

    @property
    def is_risky(self) -> bool:
        return self.risk is not None and self.risk >= (self.threshold or 0)

    @property
    def needs_full_check(self) -> bool:
        """Whether the post is checked whatever its risk and its matches."""
        return self.is_reported or bool(self.trend)

    @property
    def awaits_images(self) -> bool:
        return any(image.temporary for image in self.skipped_images)

    @property
    def images_missing(self) -> int:
        return sum(not image.in_part for image in self.skipped_images)

    def verified(
        self,
        label: VerifyLabel,
        *,
        reason: str | None,
        evidence: str | None,
        matches: tuple[Match, ...],
        verdict: Verdict | None,
        post: PostPreview | None = None,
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
                "post": post if label != "low_risk" or any(m.claim_id for m in matches) else None,
            }
        )

    @property
    def claim(self) -> str:
        """The one that was checked. Empty, if none was."""
        return self.verdict.claim if self.verdict else ""

    @property
    def citations(self) -> list[Citation]:
        return (
            [citation for step in self.verdict.steps for citation in step.citations] if self.verdict else []
        )

    def without_words(self) -> "LabelEvent":
        """All that may quote the post is left out."""
        return self.model_copy(update={"verdict": None, "rationale": None, "post": None})


def author_of(event: LabelEvent) -> str | None:
    """The first release's events have no author, but a Bluesky post's id holds it."""
    return event.author or (event.post_id.split("/")[2] if event.post_id.startswith("at://did:") else None)


class Escalation(Frozen):
    """A post to check, with its images scaled down to JPEGs so that it fits a broker's default 1 MB."""

    schema_version: Literal[1] = 1
    event: LabelEvent
    content: Content
    created_at: datetime | None = None
    post: PostPreview | None = None
    image_texts: tuple[str, ...] | None = None
    """The words of each image that has any. None, if the screen did not read them."""
    has_unread_images: bool = Field(default_factory=lambda fields: bool(fields["event"].skipped_images))
    """Whether the post has an image that is not here, or one with words that could not be read."""
