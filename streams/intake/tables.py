"""Reads CSV as spreadsheets save it."""

import csv
import itertools
import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from streams.core.failures import BadRecord, Refusal

_LINES_ABOVE_HEADER = 50


def table_rows(
    lines: Iterator[str], path: Path, id_column: str
) -> Iterator[tuple[int, dict[str, object] | BadRecord]]:
    """Each row with its first line's number. `lines` keep their ends, and bad bytes as surrogates."""
    csv.field_size_limit(sys.maxsize)
    above, separator, columns = _find_header(lines, path, id_column)
    header = [column.lower() for column in columns]
    for number, cells in _split(lines, separator, above + 1):
        if isinstance(cells, BadRecord):
            yield number, cells
        elif any(cells[len(columns) :]):
            yield (
                number,
                BadRecord("invalid", f"more cells than columns; quote text that holds {separator!r}"),
            )
        elif any(cells) and [cell.lower() for cell in cells] != header:
            yield number, dict(zip(columns, cells, strict=False))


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


def _split(lines: Iterator[str], separator: str, number: int) -> Iterator[tuple[int, list[str] | BadRecord]]:
    again: deque[str] = deque()
    taken: list[str] = []

    def take() -> str:
        taken.append(again.popleft() if again else next(lines, ""))
        return taken[-1]

    while True:
        taken.clear()
        try:
            cells = next(csv.reader(iter(take, ""), delimiter=separator, skipinitialspace=True, strict=True))
            "".join(cells).encode()
        except StopIteration:
            return
        except UnicodeEncodeError:
            yield number, BadRecord("not_text", "the row is not UTF-8; save the file as 'CSV UTF-8'")
        except csv.Error:
            yield number, BadRecord("invalid", 'a quoted cell is not closed; write a quote inside one as ""')
            # The stray quote has swallowed the rows after it.
            again.extendleft(reversed(taken[1:]))
            del taken[1:]
        else:
            yield number, [cell.strip() for cell in cells]
        number += len(taken)
