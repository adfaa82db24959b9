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
from streams.core.liveness import watch_for_stall
from streams.kafka.access import wait_for_access
from streams.kafka.cluster import Cluster
from streams.kafka.reading.ranges import Record
from streams.queue.faust_driver import App
from streams.queue.store import StateStore
from streams.queue.view import QueueView, Retention
from streams.queue.view_topics import open_view_topics
from streams.stages.retry import retry_on_outage

_STOP_SECONDS = 5

log = structlog.get_logger()


async def run_queue_worker(cluster: Cluster, store: StateStore, retention: Retention) -> None:
    """Runs until cancelled, and waits whenever Kafka is down. A bug ends it, with nothing committed."""
    await wait_for_access(cluster, "queue")
    await retry_on_outage(cluster.create_topics)
    leader = _Leader(cluster, store, retention)
    app = App(cluster, cluster.topics.group_of("queue"))
    update = app.topic(cluster.topics.labels, cluster.topics.decisions, acks=False)

    @app.agent(update)
    async def fold(stream: faust.StreamT[list[Record]]) -> None:
        async for records in stream:
            await leader.run(partial(QueueView.apply, records=records))

    async def maintain() -> None:
        await leader.run(QueueView.maintain)

    async def assigned(_: Any, /, *partitions: Any, **__: Any) -> None:
        leader.assign(elected=any(partitions))

    app.timer(1.0)(maintain)
    app.on_partitions_assigned.connect(assigned)
    try:
        await app.start()
        await app.wait_for_stopped()
        raise app.crash_reason or RuntimeError("Faust stopped by itself")
    finally:
        await asyncio.wait([asyncio.create_task(app.stop())], timeout=_STOP_SECONDS)
        await leader.release()


@dataclass
class _Leader:
    """Holds the view while this worker is the leader, and runs one job at a time."""

    cluster: Cluster
    store: StateStore
    retention: Retention
    _elected: bool = False
    _reassigned: bool = False
    _view: QueueView | None = None
    _held: AsyncExitStack = field(default_factory=AsyncExitStack)
    _lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    def assign(self, elected: bool) -> None:
        self._elected, self._reassigned = elected, True
        log.info("working" if elected else "standing by")

    async def run(self, job: Callable[[QueueView], Awaitable[None]]) -> None:
        async with self._lock:
            await retry_on_outage(lambda: self._try(job))

    async def release(self) -> None:
        self._view = None
        await self._held.aclose()

    async def _try(self, job: Callable[[QueueView], Awaitable[None]]) -> None:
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
                topics = await self._held.enter_async_context(open_view_topics(self.cluster))
                self._view = QueueView(topics, self.store, self.retention)
                await self._view.take_over()
            with watch_for_stall():
                await job(self._view)
        except Outage:
            await self.release()
            raise
