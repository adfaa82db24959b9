"""Tells a stuck worker from one that is idle, or waiting for a service."""

import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from streams.core.failures import Outage

_began: dict[object, float] = {}
"""In the order in which the work began."""
_own_work: ContextVar[object] = ContextVar("own_work", default=None)


@contextmanager
def watch_for_stall() -> Iterator[None]:
    _began[work := object()] = time.monotonic()
    outer = _own_work.set(work)
    try:
        yield
    except Outage:
        reset_stall_clock()
        raise
    finally:
        _own_work.reset(outer)
        del _began[work]


@contextmanager
def not_stalled() -> Iterator[None]:
    """For a wait whose cause is watched itself. The work's clock starts anew after it."""
    if (work := _own_work.get()) in _began:
        _began[work] = float("inf")
    try:
        yield
    finally:
        if work in _began:
            _began[work] = time.monotonic()


def reset_stall_clock() -> None:
    """After an outage, resets the stall clock of this work and of work that began later."""
    in_line = itertools.dropwhile(lambda work: work is not _own_work.get(), _began)
    _began.update({work: max(_began[work], time.monotonic()) for work in in_line})


def stalled_seconds() -> float:
    """How long the oldest watched work has been under way. Any thread may ask."""
    now = time.monotonic()
    return now - min([now, *_began.copy().values()])
