"""Keeps a set of services running together, and stops them all on the way out."""

import signal
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NoReturn

import structlog

from streams.disk import write_problem
from streams.local.process import Service

_START_SECONDS = 600
_RESTART_SECONDS = 4

log = structlog.get_logger()


@contextmanager
def running(services: Sequence[Service]) -> Iterator[None]:
    """Enters once every service is ready. Any signal to stop is raised as `KeyboardInterrupt`."""
    # Under nohup, a hang-up is not a request to stop.
    stops = [
        signal.SIGINT,
        signal.SIGTERM,
        *[signal.SIGHUP] * (signal.getsignal(signal.SIGHUP) != signal.SIG_IGN),
    ]
    handlers = {stop: signal.signal(stop, signal.default_int_handler) for stop in stops}
    try:
        for service in services:
            service.start()
        _wait_until_ready(services)
        yield
    finally:
        for stop in stops:
            signal.signal(stop, signal.SIG_IGN)
        with ThreadPoolExecutor() as threads:
            list(threads.map(Service.stop, services))
        for stop, handler in handlers.items():
            signal.signal(stop, handler)


def keep_alive(services: Sequence[Service]) -> NoReturn:
    while True:
        time.sleep(_RESTART_SECONDS)
        for service in services:
            if not service.running or service.is_broken():
                service.stop()
                if problem := service.log and write_problem(service.log.parent):
                    log.error(f"{service.name} stopped, and waits for the disk", cause=problem)
                    continue
                log.warning(f"{service.name} stopped; starting it again")
                service.start()


def _wait_until_ready(services: Sequence[Service]) -> None:
    deadline = time.monotonic() + _START_SECONDS
    for service in services:
        while not service.is_ready():
            if not service.running:
                raise service.failure("stopped while starting")
            if time.monotonic() > deadline:
                raise service.failure(f"was not ready in {_START_SECONDS} s")
            time.sleep(0.25)
