"""Results go to standard output, as a table on a terminal and JSON Lines otherwise. The rest is stderr."""

import asyncio
import json
import os
import re
import signal
import sys
from collections.abc import AsyncIterable, Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

import typer
from pydantic import BaseModel
from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from streams.core.events import LabelEvent
from streams.core.failures import BadRecord, Notice
from streams.text.controls import CONTROLS, TERMINAL_COMMANDS, escape_encoded_controls

Column = str | Callable[[Any], object]
"""A field's name, or a function of the row."""

_ROWS_IN_A_TABLE = 200
_LIVE_TABLE_SECONDS = 0.5


def sanitized(text: object) -> Text:
    """Without markup, and without control characters that a terminal would obey."""
    return Text(CONTROLS.sub(" ", str(text)).replace("\t", " "))


def eprint(message: object) -> None:
    Console(stderr=True, soft_wrap=True).print(sanitized(message))


class Problems:
    """Prints each problem, and makes the command exit with 1 at its end."""

    def __init__(self) -> None:
        self.count = 0

    def add(self, problem: object) -> None:
        self.count += not isinstance(problem, Notice)
        eprint(problem)

    def exit_if_any(self) -> None:
        if self.count:
            raise typer.Exit(1)


@contextmanager
def printer(
    *fields: str, sort_by: str = "", live: bool = False, **columns: Column
) -> Iterator[Callable[[Any], None]]:
    """Gives a function that prints one row, a pydantic model or a dict. The arguments shape the table.

    A table waits for more rows. One that is `live` waits only for a moment, and needs an event loop.
    """
    if not sys.stdout.isatty():
        yield print_json
        return
    columns, rows = {field: field for field in fields} | columns, list[Any]()

    def flush() -> None:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for name in columns:
            table.add_column(name, overflow="fold")
        for row in sorted(rows, key=attrgetter(sort_by)) if sort_by else rows:
            table.add_row(*(_cell(row, column) for column in columns.values()))
        if rows:
            Console().print(table)
        rows.clear()

    def add(row: Any) -> None:
        rows.append(row)
        if len(rows) == _ROWS_IN_A_TABLE:
            flush()
        elif live and len(rows) == 1:
            asyncio.get_running_loop().call_later(_LIVE_TABLE_SECONDS, flush)

    try:
        yield add
    finally:
        flush()


def print_rows(rows: Iterable[Any], *fields: str, **columns: Column) -> None:
    with printer(*fields, sort_by="", live=False, **columns) as show:
        for row in rows:
            show(row)


def risk_cell(row: Any) -> str:
    return "" if row.risk is None else f"{row.risk:.4f}"


def _cell(row: Any, column: Column) -> Text:
    if callable(column):
        value = column(row)
    else:
        value = row[column] if isinstance(row, dict) else getattr(row, column)
    return sanitized("" if value is None else value)


def print_json(result: object) -> None:
    line = (
        result.model_dump_json() if isinstance(result, BaseModel) else json.dumps(result, ensure_ascii=False)
    )
    write(f"{line}\n".encode(errors="replace"))


def write_csv(data: bytes) -> None:
    """CSV has no escapes of its own, so off a terminal only what could run a command there is changed."""
    if sys.stdout.isatty():
        write(data.replace(b"\r\n", b"\n"))
    else:
        write(data, TERMINAL_COMMANDS)


def write(data: bytes, controls: re.Pattern[str] = CONTROLS) -> None:
    """Controls are escaped in a pipe or a file too, as `head` or `cat` may bring them to a terminal."""
    try:
        sys.stdout.buffer.write(escape_encoded_controls(data, controls))
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        os._exit(128 + signal.SIGPIPE)  # As any filter does when piped to `head`.


def print_outline(lines: Iterable[tuple[int, str]]) -> None:
    """Lines of text, each indented by its depth. Those of depth 0 are headings."""
    console = Console()
    for number, (depth, text) in enumerate(lines):
        if number and not depth:
            console.print()
        if console.is_terminal:
            console.print(Padding.indent(sanitized(text), 2 * depth), style=None if depth else "bold")
        else:
            console.print(sanitized("  " * depth + text), soft_wrap=True)


def print_figures(figures: Mapping[str, object]) -> None:
    """One JSON object, or on a terminal a row for each figure."""
    if not sys.stdout.isatty():
        print_json(figures)
        return
    with printer("figure", "value") as show:
        for name, value in figures.items():
            if not name.endswith("_interval"):
                interval = figures.get(f"{name}_interval")
                spread = f" ({_in_words(interval, ' to ')})" if interval else ""
                show({"figure": name.replace("_", " "), "value": _in_words(value) + spread})


def counts(counted: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in sorted(counted.items())) or "none"


def _in_words(value: object, between: str = ", ") -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{name}: {part}" for name, part in value.items()) or "none"
    return between.join(map(str, value)) if isinstance(value, tuple | list) else str(value)


async def print_events(
    events: AsyncIterable[LabelEvent | BadRecord], problems: Problems, *, live: bool = False
) -> None:
    with printer(
        post="post_id", stage="stage", label="label", risk=risk_cell, why=_why, sort_by="post_id", live=live
    ) as show:
        async for event in events:
            if isinstance(event, BadRecord):
                problems.add(event)
            else:
                show(event)


def _why(event: LabelEvent) -> str:
    if event.verdict:
        return event.verdict.explanation
    reasons = {
        None: f"under the threshold, {event.threshold or 0:.4f}" if event.label == "low_risk" else "deleted",
        "risk": f"over the threshold, {event.threshold or 0:.4f}",
        "match": "resembles a fact-checked claim or photo",
        "reported": "reported by a user",
        "language": "in a language that the model lacks",
    }
    skipped = [f"image {image.index} skipped: {image.reason}" for image in event.skipped_images]
    return "\n".join([reasons.get(event.reason, event.reason or ""), *skipped])
