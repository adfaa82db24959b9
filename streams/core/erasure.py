"""A record of the erasures topic. It names no post and no author, so it can be kept for good."""

from datetime import UTC, datetime
from typing import Literal, Self

from pydantic import AwareDatetime, Field

from streams.core.events import EARLIEST, LATEST
from streams.core.fields import Frozen, Text, key_of

ErasureKind = Literal["post", "author", "account"]
"""The last is no erasure: an account was deleted, and so are its posts."""


class Erasure(Frozen):
    schema_version: Literal[1] = 1
    kind: ErasureKind
    key: str = Field(pattern="^[0-9a-f]{32}$")
    at: AwareDatetime = Field(gt=EARLIEST, lt=LATEST)
    moderator: Text | None = Field(None, max_length=256)

    @classmethod
    def of(cls, kind: ErasureKind, id: str, at: datetime | None = None, moderator: str | None = None) -> Self:
        """`at` is never later than now, whatever the producer's clock says."""
        now = datetime.now(UTC)
        return cls(kind=kind, key=key_of(id).hex(), at=min(at or now, now), moderator=moderator)
