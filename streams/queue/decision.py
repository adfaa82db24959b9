"""What a moderator decided about a post or a claim."""

from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from streams.core.events import LabelEvent
from streams.core.fields import AnyCase, Frozen, Id, Text, Timestamp, digest

DecisionLabel = Literal["fake", "real", "dismissed"]
MOST_IMAGES = 20


class ModeratorDecision(Frozen):
    schema_version: Literal[1] = 1
    post_id: Id | None = None
    claim_id: Annotated[str, Field(pattern="^[0-9a-f]{16}$"), AnyCase] | None = Field(
        None, description="In place of `post_id`. If both are given, only the post is decided."
    )
    label: Annotated[DecisionLabel, AnyCase] | None = None
    undo: bool = Field(False, description="In place of `label`: the post or the claim is undecided again.")
    content_hash: str | None = Field(
        None,
        max_length=128,
        description="The content that the moderator saw. Without it, every version up to `decided_at`.",
    )
    images: tuple[Text, ...] = Field(
        (), max_length=MOST_IMAGES, description="A claim's pictures: URLs or data: URIs."
    )
    decided_at: Timestamp = Field(
        default_factory=lambda: datetime.now(UTC), description="By default, the record's timestamp."
    )
    moderator: Text | None = Field(None, max_length=256)
    note: Text | None = Field(None, max_length=4000)

    @model_validator(mode="before")
    @classmethod
    def _without_what_does_not_apply(cls, record: object) -> object:
        """A review tool may send back a whole queue item, which has a `claim_id` and `images` of its own."""
        if not isinstance(record, dict):
            return record
        ignored = {"claim_id", "images"} if record.get("post_id") is not None else {"content_hash"}
        return {key: value for key, value in record.items() if value is not None and key not in ignored}

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not (self.post_id or self.claim_id):
            raise ValueError("a decision needs a post_id or a claim_id")
        if self.undo == bool(self.label):
            raise ValueError("a decision needs either a label or undo")
        return self

    @property
    def id(self) -> str:
        return digest(self.model_dump_json(exclude={"images"}, exclude_none=True))

    @property
    def rank(self) -> tuple[datetime, str]:
        """The decision that stands is the one that ranks highest."""
        return self.decided_at, self.id

    def covers(self, event: LabelEvent) -> bool:
        """Whether it is about this version of its post."""
        return (
            self.content_hash == event.content_hash if self.content_hash else event.seen_at <= self.decided_at
        )
