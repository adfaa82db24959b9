"""What a worker runs."""

import asyncio
from functools import partial

import structlog

from streams.app.kafka import open_cluster
from streams.app.processors import open_processors
from streams.kafka.loop.worker import run_worker, start_at_the_end
from streams.settings import Settings

log = structlog.get_logger()


async def work(settings: Settings, name: str) -> None:
    if name == "deliver" and not settings.receivers:
        log.info("no receiver is set, so this is a shadow run: nothing is delivered")
        await asyncio.Event().wait()
    if name == "trends":
        from streams.app.trends import count_trends

        await count_trends(settings)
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
