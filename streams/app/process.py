"""How a worker's process ends."""

import asyncio
import os
import signal
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from streams.core.concurrency import run_concurrently
from streams.core.liveness import watch_for_stall
from streams.kafka.loop.worker import report_unless_outage

# Kubernetes and `up` wait at least 20 seconds before they kill.
_STOP_SECONDS = 17
_THREAD_SECONDS = 2


def run_until_stopped(
    work: Coroutine[Any, Any, None],
    new_loop: Callable[[], asyncio.AbstractEventLoop] = asyncio.new_event_loop,
) -> None:
    """Exits in time even if a thread hangs. Uncommitted work is done again."""
    # Not `asyncio.run`, which waits for every thread.
    loop = new_loop()
    loop.set_exception_handler(report_unless_outage)
    working = loop.create_task(run_concurrently(work, _watch_event_loop()))

    def stop(*_: object) -> None:
        for each in (signal.SIGINT, signal.SIGTERM):
            signal.signal(each, signal.SIG_IGN)
        _exit_within(_STOP_SECONDS, 0)
        loop.call_soon_threadsafe(working.cancel)

    # Unlike the loop's own handlers, these run while the loop is blocked.
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, stop)
    try:
        with suppress(asyncio.CancelledError):
            loop.run_until_complete(working)
    finally:
        _exit_within(_THREAD_SECONDS, 0 if working.cancelled() else 1)


async def _watch_event_loop() -> None:
    while True:
        with watch_for_stall():
            await asyncio.sleep(0.25)


def _exit_within(seconds: float, code: int) -> None:
    timer = threading.Timer(seconds, os._exit, [code])
    timer.daemon = True
    timer.start()
