"""Reads label events several times faster than pydantic, for scans of a whole topic."""

import functools
import operator
from datetime import datetime
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import msgspec
from pydantic import AwareDatetime, BaseModel

from streams.core.events import EARLIEST, LATEST, LabelEvent
from streams.core.failures import BadRecord
from streams.kafka.reading.ranges import Record
from streams.kafka.records import read_label


def read_label_fast(record: Record) -> LabelEvent | BadRecord:
    """Like `read_label`, but may give a msgspec struct, which has the fields and no methods."""
    try:
        event: LabelEvent = _decode(record.value or b"")
    except (ValueError, RecursionError):
        return read_label(record)
    return event if EARLIEST < event.labeled_at < LATEST else read_label(record)


def _as_msgspec_type(kind: Any) -> Any:
    """The same type, with a msgspec struct in place of each pydantic model."""
    if kind is AwareDatetime or kind is datetime:
        return Annotated[datetime, msgspec.Meta(tz=True)]
    if get_origin(kind) in {Union, UnionType}:
        return functools.reduce(operator.or_, map(_as_msgspec_type, get_args(kind)))
    if get_origin(kind) is tuple:
        return tuple[*map(_as_msgspec_type, get_args(kind))]  # type: ignore[misc]
    if not (isinstance(kind, type) and issubclass(kind, BaseModel)):
        return kind
    fields: list[Any] = [
        (name, _as_msgspec_type(field.annotation), *([field.default] if field.default in (None, ()) else []))
        for name, field in kind.model_fields.items()
    ]
    return msgspec.defstruct(kind.__name__, fields, kw_only=True, forbid_unknown_fields=True, gc=False)


_decode = msgspec.json.Decoder(_as_msgspec_type(LabelEvent)).decode
