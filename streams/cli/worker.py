"""`factstream worker`"""

import signal
import sys
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from streams.settings import Settings


def worker(
    name: Annotated[
        Literal["screen", "verify", "queue", "trends", "deliver"], typer.Argument(show_default=False)
    ],
) -> None:
    """Run one worker until it is stopped. Run more of the same to share its partitions.

    Example: factstream worker screen
    """
    settings = start_worker(name)

    import asyncio

    import uvloop

    from streams.app.process import run_until_stopped
    from streams.app.workers import work

    # Faust starts four tasks for each record, so the event loop is much of that worker's time.
    run_until_stopped(work(settings, name), (uvloop if name == "trends" else asyncio).new_event_loop)


def start_worker(name: str) -> Settings:
    """Serves its probes."""
    # The first process of a container ignores a signal without a handler, and importing takes seconds.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))

    import structlog

    from streams.app.metrics import init_metrics
    from streams.app.probes import serve_probes
    from streams.settings import load_settings

    settings = load_settings()
    structlog.contextvars.bind_contextvars(worker=name)
    init_metrics(settings, name)
    address = serve_probes(settings, name)
    structlog.get_logger().info("serving", metrics=f"{address}/metrics", liveness=f"{address}/livez")
    return settings
