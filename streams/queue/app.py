"""The Faust app. Faust elects the worker and streams it the records; the view does the rest.

Faust's tables and commits are not used, because it commits an offset before the writes for it are confirmed.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import faust
import structlog

from streams import metrics
from streams.core.failures import Outage
from streams.core.liveness import watched
from streams.kafka.access import wait_for_access
from streams.kafka.cluster import Cluster
from streams.kafka.faust_driver import App
from streams.kafka.reading import Record
from streams.kafka.view_log import own_view_log
from streams.queue.store import Store
from streams.queue.view import Keeping, View
from streams.stages.patience import patiently

_STOP_SECONDS = 5

log = structlog.get_logger()


async def keep_queue(cluster: Cluster, store: Store, keeping: Keeping) -> None:
    """Runs until cancelled, and waits whenever Kafka is away. A bug ends it, with nothing committed."""
    await wait_for_access(cluster, "queue")
    await patiently(cluster.create_topics)
    owner = _Owner(cluster, store, keeping)
    app = App(cluster, cluster.topics.group_of("queue"))
    news = app.topic(cluster.topics.labels, cluster.topics.decisions, acks=False)

    @app.agent(news)
    async def fold(stream: faust.StreamT[list[Record]]) -> None:
        async for records in stream:
            await owner.run(partial(View.apply, records=records))

    async def tidy() -> None:
        await owner.run(View.tidy)

    async def assigned(_: Any, /, *partitions: Any, **__: Any) -> None:
        owner.assign(elected=any(partitions))

    app.timer(1.0)(tidy)
    app.on_partitions_assigned.connect(assigned)
    try:
        await app.start()
        await app.wait_for_stopped()
        raise app.crash_reason or RuntimeError("Faust stopped by itself")
    finally:
        await asyncio.wait([asyncio.create_task(app.stop())], timeout=_STOP_SECONDS)
        await owner.release()


@dataclass
class _Owner:
    """Holds the view for as long as this worker is the elected one, and lets one job at a time use it."""

    cluster: Cluster
    store: Store
    keeping: Keeping
    _elected: bool = False
    _reassigned: bool = False
    _view: View | None = None
    _held: AsyncExitStack = field(default_factory=AsyncExitStack)
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    def assign(self, elected: bool) -> None:
        self._elected, self._reassigned = elected, True
        log.info("working" if elected else "standing by")

    async def run(self, job: Callable[[View], Awaitable[None]]) -> None:
        async with self._turn:
            await patiently(lambda: self._try(job))

    async def release(self) -> None:
        self._view = None
        await self._held.aclose()

    async def _try(self, job: Callable[[View], Awaitable[None]]) -> None:
        if self._reassigned:
            self._reassigned = False
            await self.release()
        if not self._elected:
            metrics.QUEUE_ITEMS.clear()
            metrics.QUEUE_OLDEST_SECONDS.set(0)
            metrics.CONSUMER_LAG.clear()
            return
        try:
            if not self._view:
                topics = await self._held.enter_async_context(own_view_log(self.cluster))
                self._view = View(topics, self.store, self.keeping)
                await self._view.take_over()
            with watched():
                await job(self._view)
        except Outage:
            await self.release()
            raise
