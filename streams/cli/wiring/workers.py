"""A worker's process: what it runs, and how it ends."""

import asyncio
import os
import signal
import threading
from contextlib import suppress

import structlog

from streams.cli.wiring.kafka import open_cluster
from streams.cli.wiring.routes import open_route
from streams.core.liveness import watched
from streams.kafka.worker import report_unless_outage, run_worker
from streams.settings import Settings
from streams.stages.together import together

# Kubernetes and `up` wait at least 20 seconds before they kill.
_STOP_SECONDS = 17
_THREAD_SECONDS = 2

log = structlog.get_logger()


def work_until_stopped(settings: Settings, name: str) -> None:
    """Ends the process in time, whatever its threads are at. What is not committed is done again."""
    # Not `asyncio.run`, which waits for every thread.
    loop = asyncio.new_event_loop()
    loop.set_exception_handler(report_unless_outage)
    working = loop.create_task(together(_work(settings, name), _keep_turning()))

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
    if name == "queue":
        from streams.cli.wiring.queue import run_queue

        await run_queue(settings)
    elif name == "deliver" and not settings.has_receiver:
        log.info("no receiver is set, so this is a shadow run: nothing is delivered")
        await asyncio.Event().wait()
    else:
        from_newest = name == "screen" and settings.start_from == "newest"
        async with open_route(settings, name) as route:
            await run_worker(open_cluster(settings), route, from_newest=from_newest)


async def _keep_turning() -> None:
    """A blocked event loop is stuck too."""
    while True:
        with watched():
            await asyncio.sleep(0.25)


def _exit_within(seconds: float, code: int) -> None:
    timer = threading.Timer(seconds, os._exit, [code])
    timer.daemon = True
    timer.start()
