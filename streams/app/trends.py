"""Builds the trends worker."""

import asyncio
from datetime import timedelta
from functools import partial

import structlog

from streams import metrics
from streams.app.database import open_database
from streams.app.health import trends_health
from streams.app.kafka import open_cluster
from streams.core.concurrency import run_concurrently
from streams.core.memory import collect_less_often
from streams.kafka.access import wait_for_access
from streams.queue.binding import bind
from streams.settings import Settings
from streams.stages.retry import retry_on_outage
from streams.trends.app import TrendOptions, run_trends
from streams.trends.store import TrendStore

_LAG_SECONDS = 10

log = structlog.get_logger()


async def count_trends(settings: Settings) -> None:
    """Runs until cancelled."""
    if not settings.trends_per_day:
        log.info("trends_per_day is 0, so nothing is counted")
        await asyncio.Event().wait()
    collect_less_often()
    cluster, database = open_cluster(settings), open_database(settings)
    options = TrendOptions(
        timedelta(hours=settings.trend_window_hours), settings.trends_per_day, settings.trend_authors
    )
    await wait_for_access(cluster, "trends")
    await retry_on_outage(partial(bind, cluster, database))
    run = partial(run_trends, cluster, TrendStore(database, settings.queue_lifetime), options)
    await run_concurrently(retry_on_outage(run), _watch_lag(settings))


async def _watch_lag(settings: Settings) -> None:
    while True:
        health = await retry_on_outage(partial(trends_health, settings))
        metrics.CONSUMER_LAG.labels("trends", "0").set(health.lag or 0)
        await asyncio.sleep(_LAG_SECONDS)
