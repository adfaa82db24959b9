"""Results go to standard output, as a table on a terminal and JSON Lines otherwise. The rest is stderr."""

import json
import os
import re
import signal
import sys
from collections.abc import AsyncIterable, Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from operator import attrgetter, itemgetter
from typing import Generic, TypeVar

import typer
from pydantic import BaseModel
from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from streams.core.events import LabelEvent
from streams.core.failures import BadRecord, Notice

T = TypeVar("T")

_CONTROL_CHARACTERS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_ROWS_IN_A_TABLE = 200


def sanitized(text: object) -> Text:
    """Users' text stays text: no markup, and no control character that a terminal would obey."""
    return Text(_CONTROL_CHARACTERS.sub(" ", str(text)))


def print_stderr(message: object) -> None:
    Console(stderr=True, soft_wrap=True).print(sanitized(message))


class Problems:
    """Names each bad record as it is met, and makes the command exit with 1 at its end."""

    def __init__(self) -> None:
        self.count = 0

    def add(self, problem: object) -> None:
        self.count += not isinstance(problem, Notice)
        print_stderr(problem)

    def exit_if_any(self) -> None:
        if self.count:
            raise typer.Exit(1)


class _Pages(Generic[T]):
    def __init__(self, columns: Mapping[str, Callable[[T], object]], order: Callable[[T], str]) -> None:
        self._columns, self._order = columns, order
        self._results: list[T] = []

    def add(self, result: T) -> None:
        self._results.append(result)
        if len(self._results) == _ROWS_IN_A_TABLE:
            self.flush()

    def flush(self) -> None:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for name in self._columns:
            table.add_column(name, overflow="fold")
        for result in sorted(self._results, key=self._order):
            cells = (cell(result) for cell in self._columns.values())
            table.add_row(*(sanitized("" if value is None else value) for value in cells))
        if self._results:
            Console().print(table)
        self._results.clear()


@contextmanager
def printer(
    columns: Mapping[str, Callable[[T], object]], order: Callable[[T], str] = lambda _: ""
) -> Iterator[Callable[[T], None]]:
    """Gives a function that prints one result, a pydantic model or a dict. The arguments shape the table."""
    if not sys.stdout.isatty():
        yield print_json
        return
    pages = _Pages(columns, order)
    try:
        yield pages.add
    finally:
        pages.flush()


def print_json(result: object) -> None:
    line = (
        result.model_dump_json() if isinstance(result, BaseModel) else json.dumps(result, ensure_ascii=False)
    )
    write(f"{line}\n".encode(errors="replace"))


def write(data: bytes) -> None:
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        os._exit(128 + signal.SIGPIPE)  # The reader has had enough, as `head` does: end like any filter.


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
    columns: dict[str, Callable[[tuple[str, object]], object]] = {
        "figure": itemgetter(0),
        "value": itemgetter(1),
    }
    with printer(columns) as show:
        for name, value in figures.items():
            if not name.endswith("_interval"):
                interval = figures.get(f"{name}_interval")
                show(
                    (
                        name.replace("_", " "),
                        _in_words(value) + (f" ({_in_words(interval, ' to ')})" if interval else ""),
                    )
                )


def counts(counted: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in sorted(counted.items())) or "none"


def _in_words(value: object, between: str = ", ") -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{name}: {part}" for name, part in value.items()) or "none"
    return between.join(map(str, value)) if isinstance(value, tuple | list) else str(value)


async def print_events(events: AsyncIterable[LabelEvent | BadRecord], problems: Problems) -> None:
    columns: dict[str, Callable[[LabelEvent], object]] = {
        "post": attrgetter("post_id"),
        "stage": attrgetter("stage"),
        "label": attrgetter("label"),
        "risk": lambda event: None if event.risk is None else f"{event.risk:.4f}",
        "why": _why,
    }
    with printer(columns, order=attrgetter("post_id")) as show:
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
        "match": "matches a fact-check",
        "language": "in a language that the model lacks",
    }
    skipped = [f"image {image.index} skipped: {image.reason}" for image in event.skipped_images]
    return "\n".join([reasons.get(event.reason, event.reason or ""), *skipped])
