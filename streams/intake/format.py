"""An input format turns one source's records into posts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from streams.core.failures import BadRecord
from streams.core.post import AccountDeletion, Skipped, read_id, read_visibility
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
"""What `factstream send` writes, whatever it read."""


def nested(value: object, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def join_pieces(pieces: Iterable[object]) -> str:
    """The pieces of an `attached_text`. An image without a description gives none."""
    return "\n\n".join(piece.strip() for piece in pieces if isinstance(piece, str) and piece.strip())


def ground_truth(record: Row) -> Row:
    """The labels added to a platform's record, for training or evaluation."""
    return {key: record.get(key) for key in ("label", "group", "verdict")}


def read_deletion(account: object) -> AccountDeletion | BadRecord:
    author = read_id(account)
    return (
        AccountDeletion("account", author)
        if author
        else BadRecord("invalid", "delete_account needs an author")
    )


def is_private(row: Row) -> bool:
    return read_visibility(row.get("visibility", "public")) == "private"
