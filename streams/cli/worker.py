"""`factstream worker`"""

import signal
import sys
from typing import Annotated, Literal

import typer


def worker(
    name: Annotated[Literal["screen", "verify", "queue", "deliver"], typer.Argument(show_default=False)],
) -> None:
    """Run one worker until it is stopped. Run more of the same to share its partitions.

    Example: factstream worker screen
    """
    # The first process of a container ignores a signal without a handler, and importing takes seconds.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))

    import structlog

    from streams.app.metrics import init_metrics
    from streams.app.probes import serve_probes
    from streams.app.workers import work_until_stopped
    from streams.settings import load_settings

    settings = load_settings()
    structlog.contextvars.bind_contextvars(worker=name)
    init_metrics(settings, name)
    address = serve_probes(settings, name)
    structlog.get_logger().info("serving", metrics=f"{address}/metrics", liveness=f"{address}/livez")
    work_until_stopped(settings, name)
