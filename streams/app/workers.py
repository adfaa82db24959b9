"""A worker's process: what it runs, and how it ends."""

import asyncio
import os
import signal
import threading
from contextlib import suppress
from functools import partial

import structlog

from streams.app.kafka import open_cluster
from streams.app.processors import open_processors
from streams.core.concurrency import run_concurrently
from streams.core.liveness import watch_for_stall
from streams.kafka.loop.worker import report_unless_outage, run_worker, start_at_the_end
from streams.settings import Settings

# Kubernetes and `up` wait at least 20 seconds before they kill.
_STOP_SECONDS = 17
_THREAD_SECONDS = 2

log = structlog.get_logger()


def work_until_stopped(settings: Settings, name: str) -> None:
    """Exits in time even if a thread hangs. Uncommitted work is done again."""
    # Not `asyncio.run`, which waits for every thread.
    loop = asyncio.new_event_loop()
    loop.set_exception_handler(report_unless_outage)
    working = loop.create_task(run_concurrently(_work(settings, name), _watch_event_loop()))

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


async def _work(settings: Settings, name: str) -> None:
    if name == "deliver" and not settings.receivers:
        log.info("no receiver is set, so this is a shadow run: nothing is delivered")
        await asyncio.Event().wait()
    async with open_processors(settings, name) as processors:
        await run_worker(open_cluster(settings), *processors, prepare=partial(_prepare, settings, name))


async def _prepare(settings: Settings, name: str) -> None:
    """Only two workers wait for the database, so the others go on while it is away."""
    if name == "screen" and settings.start_from == "newest":
        await start_at_the_end(open_cluster(settings), name)
    elif name == "deliver":
        from streams.app.queue import prepare_delivery

        await prepare_delivery(settings)
    elif name == "verify":
        from streams.app.database import open_database
        from streams.queue.binding import bind

        await bind(open_cluster(settings), open_database(settings))
    elif name == "queue":
        from streams.app.queue import prepare_queue

        await prepare_queue(settings)


async def _watch_event_loop() -> None:
    while True:
        with watch_for_stall():
            await asyncio.sleep(0.25)


def _exit_within(seconds: float, code: int) -> None:
    timer = threading.Timer(seconds, os._exit, [code])
    timer.daemon = True
    timer.start()
