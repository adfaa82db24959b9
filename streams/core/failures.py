"""The expected failures. Any other exception is a bug."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal

from pydantic import ValidationError

Report = Callable[[object], None]
"""Tells the user of a problem that does not stop the command, or of a `Notice`."""
Cause = Literal[
    "not_json",
    "not_text",
    "invalid",
    "over_limit",
    "model_failed",
    "stage_failed",
    "output_too_large",
    "rejected",
]


class BadRecord(Exception):
    """This record can never be handled, and becomes a dead letter."""

    is_private = False
    """The record may hold a private post, so its dead letter must not copy it."""
    post_id: str | None = None
    author: str | None = None
    """These two are set where they could still be read, so that erasure finds the dead letter."""

    def __init__(self, cause: Cause, detail: str) -> None:
        super().__init__(detail)
        self.cause: Cause = cause


class Outage(Exception):
    """A service is down. The work is retried, and never gets a label for it."""

    def __init__(self, service: str, detail: str) -> None:
        super().__init__(f"{service} is not available: {detail}")
        self.service = service


class Refusal(Exception):
    """The command cannot go on. The message names the cause and, if there is one, the fix."""


class Unusable(Outage, Refusal):
    """A model, the evidence or the disk cannot be used now. A worker waits for it, and a command refuses."""

    def __init__(self, service: str, message: str) -> None:
        Refusal.__init__(self, message)
        self.service = service


class Notice(str):
    """A message to report that is not a problem, and does not change the exit code."""


def skip_bad[T](records: Iterable[T | BadRecord], report: Report) -> Iterator[T]:
    for record in records:
        if isinstance(record, BadRecord):
            report(record)
        else:
            yield record


def describe(error: ValidationError) -> str:
    """One line naming each wrong field. It leaves out the values, which may be private."""
    return "; ".join(
        ": ".join(filter(None, [".".join(map(str, e["loc"])), e["msg"].removeprefix("Value error, ")]))
        for e in error.errors()
    )
