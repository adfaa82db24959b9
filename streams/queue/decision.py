"""What a moderator decided about a post."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import Field, model_validator

from streams.core.fields import AnyCase, Frozen, Id, Text, Timestamp


class ModeratorDecision(Frozen):
    schema_version: Literal[1] = 1
    post_id: Id
    label: Annotated[Literal["fake", "real"], AnyCase]
    content_hash: str | None = Field(
        None,
        max_length=128,
        description="The content that the moderator saw. Without it, every version up to `decided_at`.",
    )
    decided_at: Timestamp = Field(
        default_factory=lambda: datetime.now(UTC), description="By default, the record's timestamp."
    )
    moderator: Text | None = Field(None, max_length=256)
    note: Text | None = Field(None, max_length=4000)

    @model_validator(mode="before")
    @classmethod
    def _null_is_no_value(cls, record: object) -> object:
        return {k: v for k, v in record.items() if v is not None} if isinstance(record, dict) else record
