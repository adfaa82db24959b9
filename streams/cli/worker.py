"""`factstream worker`"""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from streams.settings import Settings


def worker(name: Annotated[Literal["screen", "verify"], typer.Argument(show_default=False)]) -> None:
    """Run one worker until it is stopped. Run more of the same to share its partitions.

    Example: factstream worker screen
    """
    import asyncio
    import signal
    from contextlib import suppress

    import structlog

    from streams.cli.wiring.kafka import open_cluster
    from streams.cli.wiring.routes import open_route
    from streams.kafka.worker import run_worker
    from streams.settings import load_settings

    settings = load_settings()
    structlog.contextvars.bind_contextvars(worker=name)
    structlog.get_logger().info("metrics", url=_serve_metrics(settings, f"{name}_metrics_port"))

    async def run() -> None:
        async with open_route(settings, name) as route:
            working = asyncio.create_task(run_worker(open_cluster(settings), route))
            for stop in (signal.SIGINT, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(stop, working.cancel)
            with suppress(asyncio.CancelledError):
                await working

    asyncio.run(run())


def _serve_metrics(settings: "Settings", setting: str) -> str:
    """A second worker on a machine finds the default port taken, and takes any free one."""
    from prometheus_client import start_http_server

    from streams.core.failures import Refusal

    host, port = settings.metrics_host, getattr(settings, setting)
    for candidate in [port] if setting in settings.model_fields_set else [port, 0]:
        try:
            return f"http://{host}:{start_http_server(candidate, host)[0].server_port}/metrics"
        except OSError as error:
            cause = error.strerror
    raise Refusal(f"cannot serve metrics on {host} port {port} ({setting}): {cause}")
