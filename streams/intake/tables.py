"""Reads CSV as spreadsheets save it."""

import csv
import itertools
import re
import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from streams.core.failures import BadRecord, Refusal

_LINES_ABOVE_HEADER = 50
_LONG_ID = 8
# As pandas writes the whole numbers of a column that has a gap.
_WHOLE_NUMBER = re.compile(r"\d+\.0")
# A spreadsheet keeps 15 digits of a number. A real id can also end in zeros, but is not repeated.
_ZEROED_NUMBER = re.compile(r"\d{15}0{3,}")
_NUMBER_WITH_COMMA = re.compile(r"\s*\d+,\d")


def table_rows(
    lines: Iterator[str], path: Path, id_column: str
) -> Iterator[tuple[int, dict[str, object] | BadRecord]]:
    """Each row with its first line's number. `lines` keep their ends, and bad bytes as surrogates."""
    csv.field_size_limit(sys.maxsize)
    above, separator, columns = _find_header(lines, path, id_column)
    header = [column.lower() for column in columns]
    id_at = header.index(id_column.lower())
    zeroed: set[str] = set()
    for number, cells in _split(lines, separator, id_at, above + 1):
        if isinstance(cells, BadRecord):
            yield number, cells
        elif any(cells[len(columns) :]):
            yield (
                number,
                BadRecord("invalid", f"more cells than columns; quote text that holds {separator!r}"),
            )
        elif any(cells) and [cell.lower() for cell in cells] != header:
            id = cells[id_at] if id_at < len(cells) else ""
            if _WHOLE_NUMBER.fullmatch(id):
                cells[id_at] = id.removesuffix(".0")
            yield number, rounded_id(id) if id in zeroed else dict(zip(columns, cells, strict=False))
            # With an `op` column, an edit or a delete repeats its post's id.
            if _ZEROED_NUMBER.fullmatch(id) and "op" not in header:
                zeroed.add(id)


def rounded_id(id: object) -> BadRecord:
    return BadRecord(
        "invalid",
        f"the id {id} is a number that a spreadsheet or another program has rounded; "
        "export the records again with their ids as text",
    )


def as_header(line: str, id_column: str) -> tuple[str, list[str]] | None:
    """The separator and the columns, if some separator splits the line into columns, one of them the id."""
    for separator in ",;\t|":
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        columns = [cell.strip() for cell in cells]
        if len(columns) > 1 and id_column.lower() in map(str.lower, columns):
            return separator, columns
    return None


def _find_header(lines: Iterator[str], path: Path, id_column: str) -> tuple[int, str, list[str]]:
    for number, line in enumerate(itertools.islice(lines, _LINES_ABOVE_HEADER), 1):
        if header := as_header(line, id_column):
            names = [column.lower() for column in header[1]]
            if repeated := {name for name in names if name and names.count(name) > 1}:
                raise Refusal(f"{path} line {number}: more than one column is named {min(repeated)!r}")
            return number, *header
    raise Refusal(f"{path} has no header row with an `{id_column}` column")


def _split(
    lines: Iterator[str], separator: str, id_at: int, number: int
) -> Iterator[tuple[int, list[str] | BadRecord]]:
    again: deque[str] = deque()
    taken: list[str] = []

    def take() -> str:
        taken.append(again.popleft() if again else next(lines, ""))
        return taken[-1]

    while True:
        taken.clear()
        try:
            cells = next(csv.reader(iter(take, ""), delimiter=separator, skipinitialspace=True, strict=True))
        except StopIteration:
            return
        except csv.Error:
            cells = None
        if cells is None or (len(taken) > 1 and _are_rows(taken, separator, id_at)):
            # A stray quote has swallowed the rows after it.
            again.extendleft(reversed(taken[1:]))
            del taken[1:]
            # Most programs that write tabs quote nothing.
            cells = taken[0].split(separator) if separator == "\t" else None
        yield number, _checked(cells)
        number += len(taken)


def _checked(cells: list[str] | None) -> list[str] | BadRecord:
    if cells is None:
        return BadRecord("invalid", 'a quoted cell is not closed; write a quote inside one as ""')
    try:
        "".join(cells).encode()
    except UnicodeEncodeError:
        return BadRecord("not_text", "the row is not UTF-8; save the file as 'CSV UTF-8'")
    return [cell.strip() for cell in cells]


def _are_rows(lines: list[str], separator: str, id_at: int) -> bool:
    """Two stray quotes make a valid cell of the rows between them, but each line still looks like a row."""
    first, *rest = (line.split(separator) for line in lines if line.strip())
    return (
        id_at < len(first)
        and all(len(cells) == len(first) and _are_alike(cells[id_at], first[id_at]) for cells in rest)
        and not all(_NUMBER_WITH_COMMA.match(separator.join(cells)) for cells in rest)
    )


def _are_alike(id: str, other: str) -> bool:
    """They differ only in their numbers, or are codes of one length."""
    is_code = len(id) == len(other) >= _LONG_ID and " " not in id and any(map(str.isdigit, id))
    return id != other and (is_code or re.split(r"\d+", id.strip()) == re.split(r"\d+", other.strip()))
