"""Tells a worker that is stuck from one that is idle, or waiting out an outage.

Work that should end runs inside `watched()`. A loop that should keep turning watches each turn.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager

_began: dict[object, float] = {}


@contextmanager
def watched() -> Iterator[None]:
    _began[work := object()] = time.monotonic()
    try:
        yield
    finally:
        del _began[work]


def excuse() -> None:
    """A service is away, and other work may be in line for it: its time so far does not count."""
    _began.update(dict.fromkeys(_began, time.monotonic()))


def stalled_seconds() -> float:
    """How long the oldest watched work has been under way. Any thread may ask."""
    now = time.monotonic()
    return now - min(_began.copy().values(), default=now)
