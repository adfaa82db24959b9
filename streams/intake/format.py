"""A shape is how one source writes its records."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from streams.core.failures import BadRecord
from streams.core.post import Skipped
from streams.intake.rows import Row, as_row


@dataclass(frozen=True)
class InputFormat:
    name: str
    fields: Callable[[Row], Row | Skipped | BadRecord]
    """From a record to the keys of a native post."""
    may_be_empty: bool = False
    """A platform has posts with neither text nor image. Elsewhere, one is a sign of a misnamed key."""
    id_column: str = "id"
    private_unless_said: bool = False
    """A record whose visibility cannot be read counts as private."""


NATIVE = InputFormat("native", as_row)
SENT = InputFormat("native", as_row, may_be_empty=True)
"""What `factstream send` makes of a post of any shape."""


def nested(value: object, *keys: str) -> Any:
    """The value under the nested keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def ground_truth(record: Row) -> Row:
    """What someone has added to a platform's record, to train or evaluate on it."""
    return {key: record.get(key) for key in ("label", "group", "verdict")}
