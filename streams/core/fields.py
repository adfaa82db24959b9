"""The immutable base model, and fields that parse leniently."""

import hashlib
import re
from datetime import UTC, datetime, timedelta, timezone
from typing import Annotated

from dateutil import parser
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

_LONGEST_DATE = 80
# By the digits of an epoch. Pydantic itself tells seconds from milliseconds.
_PARTS_OF_A_SECOND = {16: 10**6, 19: 10**9}
_ZONE_AFTER_OFFSET = re.compile(r"(Z|[+-]\d\d:?\d\d)\[.*\]$")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Frozen(BaseModel):
    model_config = ConfigDict(
        frozen=True, coerce_numbers_to_str=True, ser_json_bytes="base64", val_json_bytes="base64"
    )


def digest(*parts: str | bytes) -> str:
    """A short, stable name for the given content."""
    hashed = hashlib.sha256()
    for part in parts:
        data = part.encode() if isinstance(part, str) else part
        hashed.update(len(data).to_bytes(8))
        hashed.update(data)
    return hashed.hexdigest()[:32]


def key_of(id: str) -> bytes:
    """What stands for the id of a post or an author in the database, and remains after its erasure."""
    return hashlib.sha256(id.encode(errors="replace")).digest()[:16]


def _replace_lone_surrogates(value: object) -> object:
    """A client that cuts text in the middle of an emoji sends half of it, which UTF-8 cannot hold."""
    if isinstance(value, str) and not value.isascii() and _SURROGATE.search(value):
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return value


def _read_timestamp(value: object, read_iso_or_epoch: ValidatorFunctionWrapHandler) -> datetime:
    text = str(value).strip().removesuffix(".0")
    try:
        if not text.isdecimal():
            moment: datetime = read_iso_or_epoch(value)
        elif len(text) <= 8 and text[0] != "0":
            # Too small for an epoch: 20270131, or a spreadsheet's count of days, which is refused.
            moment = _read_spelled_date(text)
        else:
            per_second = _PARTS_OF_A_SECOND.get(len(text))
            moment = read_iso_or_epoch(int(text) / per_second if per_second else value)
    except ValidationError:
        moment = _read_spelled_date(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _read_spelled_date(text: str) -> datetime:
    def read(default: datetime, day_first: bool) -> datetime:
        plain = _ZONE_AFTER_OFFSET.sub(r"\1", text)
        return parser.parse(plain, default=default, dayfirst=day_first, tzinfos=_zone)

    try:
        if len(text) > _LONGEST_DATE:
            raise ValueError
        # Two defaults that differ show whether the text left out its day or year.
        month_first = read(datetime(2000, 1, 1, tzinfo=UTC), day_first=False)
        day_first = read(datetime(2004, 3, 2, tzinfo=UTC), day_first=not text[:4].isdigit())
    except (ValueError, ArithmeticError):
        raise ValueError("not a date; write it as 2027-01-31T03:04:05Z") from None
    if month_first != day_first:
        raise ValueError(f"{text!r} could be more than one date; write it as 2027-01-31")
    return month_first


def _zone(name: str | None, seconds: int | None) -> timezone:
    if name and seconds is None:
        raise ValueError("a name such as CST stands for several zones")
    return timezone(timedelta(seconds=seconds or 0))


Text = Annotated[str, BeforeValidator(_replace_lone_surrogates)]
Id = Annotated[str, Field(min_length=1, max_length=1024, pattern=r"\S")]
Timestamp = Annotated[datetime, WrapValidator(_read_timestamp)]
AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
