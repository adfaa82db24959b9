"""Reads the records of a file: JSON Lines, a JSON array, or a table."""

import codecs
import functools
import io
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from streams.core.failures import BadRecord, Refusal, describe
from streams.core.post import Limits
from streams.intake.binary import binary_kind
from streams.intake.tables import as_header, rounded_id, table_rows

Row = dict[str, object]
Rows = Iterator[tuple[str, Row | BadRecord]]

STANDARD_INPUT = Path("-")
_BLANK = codecs.BOM_UTF8 + b" \t\r\n"
_LONGEST_KEY = 1000
_LONGEST_HEADER = 100_000
# A code such as `1e345678` has neither a point nor a sign.
_ROUNDED_NUMBER = re.compile(r"\d(?:[.,]\d+e\+?|e\+)\d+", re.IGNORECASE)


def read_records(path: Path, limits: Limits, id_column: str = "id") -> Rows:
    """Each record with its place, such as `posts.csv line 3`. A bad record does not stop the rest."""
    try:
        # Not `sys.stdin`: Python aborts if a thread is still reading that when it exits.
        stream = open(0, "rb", closefd=False) if path == STANDARD_INPUT else path.open("rb")  # noqa: SIM115
    except OSError as error:
        raise Refusal(f"cannot read {path}: {error.strerror}") from None
    with stream:
        for place, record in _records(stream, path, limits, id_column):
            yield f"{path} {place}", record


def parse_json(record: bytes, limits: Limits) -> Row | BadRecord:
    if len(record) > limits.max_record_bytes:
        return BadRecord("over_limit", f"the record is over max_record_bytes ({limits.max_record_bytes})")
    return load_json(record)


def load_json(record: bytes | str) -> Row | BadRecord:
    try:
        return _an_object(from_json(record))
    except (ValueError, TypeError):
        pass  # That parser is several times as fast, but takes no byte-order mark and no half of an emoji.
    try:
        return _an_object(json.loads(record))
    except UnicodeDecodeError:
        return BadRecord("not_text", "the record is not UTF-8")
    except (ValueError, RecursionError) as error:
        return BadRecord("not_json", f"the record is not JSON: {error}")


def validate[T: BaseModel](model: type[T], row: Row | BadRecord) -> T | BadRecord:
    if isinstance(row, BadRecord):
        return row
    if _is_rounded(id := row.get("id")):
        return rounded_id(id)
    try:
        return model.model_validate(row)
    except ValidationError as error:
        return BadRecord("invalid", describe(error))
    except Exception as error:  # noqa: BLE001
        # Reading depends on the record alone, so a parser that trips on it would stop the stream for good.
        return BadRecord("invalid", f"a field could not be read ({type(error).__name__})")


def as_row(record: Row) -> Row:
    """`Created At` counts as `created_at`, unless both are there. A null, NaN or "" is no value."""
    return {
        name: value
        for key, value in record.items()
        if value is not None
        and value != ""
        and value == value
        and len(key) < _LONGEST_KEY
        and ((name := _name(key)) == key or record.get(name) is None)
    }


@functools.lru_cache(maxsize=1024)
def _name(key: str) -> str:
    return "_".join(key.lower().replace("-", " ").split())


def _is_rounded(id: object) -> bool:
    if isinstance(id, float):
        return abs(id) > 2**53
    return isinstance(id, str) and _ROUNDED_NUMBER.fullmatch(id.strip()) is not None


def _an_object(value: object) -> Row | BadRecord:
    return value if isinstance(value, dict) else BadRecord("invalid", "the record is not a JSON object")


def _records(stream: io.BufferedReader, path: Path, limits: Limits, id_column: str) -> Rows:
    if kind := binary_kind(path, stream.peek()):
        raise Refusal(f"{path} is {kind}; give JSON Lines or CSV, as plain UTF-8 text")
    head = _through_next_line(stream)
    start = b"".join(head)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise Refusal(f"{path} is not UTF-8; save it as UTF-8")
    first = start.lstrip(_BLANK).rstrip()
    if _starts_a_table(first, path, id_column):
        lines = itertools.chain(_text(io.BytesIO(start), "utf-8-sig"), _text(stream, "utf-8"))
        return ((f"line {number}", row) for number, row in table_rows(lines, path, id_column))
    if first and _starts_a_document(first, path):
        head += _through_next_line(stream)
        if not _is_cut_off(first, head[-1]):
            return _json_document(b"".join(head) + stream.read(), path, limits)
    return _json_lines(itertools.chain(head, stream), limits)


def _through_next_line(stream: BinaryIO) -> list[bytes]:
    """Any blank lines, and then one that is not."""
    lines = []
    for line in stream:
        lines.append(line)
        if line.strip(_BLANK):
            break
    return lines


def _text(stream: BinaryIO, encoding: str) -> Iterator[str]:
    return io.TextIOWrapper(stream, encoding, "surrogateescape", newline="")


def _starts_a_table(line: bytes, path: Path, id_column: str) -> bool:
    """Standard input has no name to go by, so a header counts too."""
    if (suffix := path.suffix.lower()) in {".csv", ".tsv", ".json", ".jsonl", ".ndjson"}:
        return suffix in {".csv", ".tsv"}
    header = line[:_LONGEST_HEADER].partition(b"\r")[0].decode(errors="replace")
    return not line.startswith((b"{", b"[")) and as_header(header, id_column) is not None


def _starts_a_document(line: bytes, path: Path) -> bool:
    """An array, or an object that runs over several lines, where JSON Lines would have a whole object."""
    if path.suffix.lower() in {".json", ".jsonld"} and not line.endswith(b"}"):
        return True
    return line.replace(b" ", b"").startswith((b"[{", b"[]")) or _is_unfinished(line)


def _is_unfinished(line: bytes) -> bool:
    """It is valid JSON as far as it goes, so the next line may go on with it."""
    try:
        json.loads(line)
    except (ValueError, RecursionError) as error:
        return isinstance(error, json.JSONDecodeError) and error.pos == len(error.doc)
    return False


def _is_cut_off(first: bytes, second: bytes) -> bool:
    """A whole record follows that cannot go on with the first. A pipe is then not held until its end."""
    is_record = second.startswith(b"{") and isinstance(load_json(second), dict)
    return first.startswith(b"{") and is_record and not _is_unfinished(first + second.rstrip())


def _json_lines(lines: Iterable[bytes], limits: Limits) -> Rows:
    for number, line in enumerate(lines, 1):
        if line.strip(_BLANK):
            yield f"line {number}", parse_json(line, limits)


def _json_document(content: bytes, path: Path, limits: Limits) -> Rows:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        if _is_mostly_lines(content):
            return _json_lines(io.BytesIO(content), limits)
        raise Refusal(f"{path} is neither one JSON value nor one object on each line: {error}") from None
    items = document if isinstance(document, list) else [document]
    return ((f"item {number}", _an_object(item)) for number, item in enumerate(items, 1))


def _is_mostly_lines(content: bytes) -> bool:
    """JSON Lines whose first line is broken begin like a document."""
    lines = (line.rstrip() for line in io.BytesIO(content) if line.strip(_BLANK))
    whole = [line.startswith(b"{") and line.endswith(b"}") for line in lines]
    return 2 * sum(whole) >= len(whole)
