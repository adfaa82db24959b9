"""The one consume-transform-produce loop. It handles one partition, exactly once.

Stages run outside transactions, up to a window of batches at a time. The finished prefix of that window is
committed, outputs and offset together, in one short transaction.
"""

import asyncio
from collections import deque
from collections.abc import Coroutine
from dataclasses import dataclass
from typing import Any

import structlog
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition

from streams import metrics
from streams.core.failures import Outage
from streams.kafka.cluster import Cluster
from streams.kafka.feed import Feed
from streams.kafka.room import Room
from streams.kafka.route import Result, Route
from streams.kafka.transaction import commit, sole_producer
from streams.stages.patience import patiently
from streams.stages.together import together

_LAST_COMMIT_SECONDS = 5

log = structlog.get_logger()


@dataclass(frozen=True)
class _Batch:
    results: asyncio.Task[list[Result]]
    size: int
    next_offset: int


class PartitionLoop:
    def __init__(self, cluster: Cluster, route: Route[Any], partition: TopicPartition, room: Room) -> None:
        self._cluster, self._route, self._partition, self._room = cluster, route, partition, room
        self._group = cluster.topics.group_of(route.name)
        self._window: deque[_Batch] = deque()
        self._changed = asyncio.Condition()
        self._committed = 0
        self._too_large: set[int] = set()

    async def run(self) -> None:
        """Runs until cancelled. After trouble with Kafka it starts again from what is committed."""
        structlog.contextvars.bind_contextvars(partition=self._partition.partition)
        labels = self._route.name, str(self._partition.partition)
        self._lag = metrics.CONSUMER_LAG.labels(*labels)
        try:
            await patiently(self._own)
        finally:
            metrics.CONSUMER_LAG.remove(*labels)

    async def _own(self) -> None:
        # aiokafka cannot fence by group, so each partition has a transactional id of its own. Only once the
        # last owner is fenced is the committed offset final.
        owner = f"{self._group}.{self._partition.topic}.{self._partition.partition}"
        async with (
            sole_producer(self._cluster, owner) as producer,
            self._cluster.consumer(auto_offset_reset="none") as consumer,
        ):
            await self._find_start(consumer, producer)
            feed = Feed(consumer, self._partition, self._committed, self._room, self._route.batch_size)
            try:
                await together(self._read(feed), self._write(producer), self._watch_lag(consumer))
            finally:
                while self._window:
                    batch = self._window.pop()
                    batch.results.cancel()
                    self._room.give_back(batch.size)

    async def _find_start(self, consumer: AIOKafkaConsumer, producer: AIOKafkaProducer) -> None:
        offset = (await self._cluster.committed(self._group, [self._partition])).get(self._partition)
        async with self._cluster.promptly():
            first: int = (await consumer.beginning_offsets([self._partition]))[self._partition]
        self._committed = first if offset is None else offset
        if (lost := first - self._committed) > 0:
            log.error("retention removed records before they were read", lost=lost, from_offset=offset)
            metrics.RECORDS_EXPIRED.labels(self._route.name).inc(lost)
        if offset is None or lost > 0:
            # From here on, any record that is removed unread is noticed, and only once.
            await self._commit(producer, [], first)

    async def _read(self, feed: Feed) -> None:
        while True:
            async with self._changed:
                await self._changed.wait_for(lambda: len(self._window) < self._route.window)
            await self._begin(feed)
            async with self._changed:
                self._changed.notify_all()

    async def _begin(self, feed: Feed) -> None:
        fetched = await feed.next()
        results = asyncio.create_task(self._route.run(fetched.records))
        self._window.append(_Batch(results, fetched.size, fetched.next_offset))

    async def _write(self, producer: AIOKafkaProducer) -> None:
        while True:
            async with self._changed:
                await self._changed.wait_for(lambda: self._window)
            await self._commit_finished(producer)

    async def _commit_finished(self, producer: AIOKafkaProducer) -> None:
        await asyncio.wait([self._window[0].results])
        finished = []
        try:
            async with self._changed:
                while self._window and self._window[0].results.done():
                    finished.append(self._window.popleft())
                self._changed.notify_all()
            results = [result for batch in finished for result in batch.results.result()]
            await _to_the_end(self._commit(producer, results, finished[-1].next_offset))
        finally:
            for batch in finished:
                self._room.give_back(batch.size)

    async def _commit(self, producer: AIOKafkaProducer, results: list[Result], next_offset: int) -> None:
        results = [self._route.refused(r) if r.record.offset in self._too_large else r for r in results]
        messages = [message for result in results for message in result.messages]
        offsets = {self._partition: next_offset}
        if refused := await commit(self._cluster, producer, messages, self._group, offsets):
            self._too_large.update(result.record.offset for result in results if refused in result.messages)
            # The refusal has left a gap in the producer's sequence numbers, so we need a new one.
            raise Outage("Kafka", f"an output is too large for {refused.topic}")
        self._committed = next_offset
        self._too_large = {offset for offset in self._too_large if offset >= next_offset}
        self._route.count(results)

    async def _watch_lag(self, consumer: AIOKafkaConsumer) -> None:
        """Asks the broker, because a consumer that is waiting out an outage fetches nothing."""
        while True:
            async with self._cluster.promptly():
                end = (await consumer.end_offsets([self._partition]))[self._partition]
            self._lag.set(max(end - self._committed, 0))
            await asyncio.sleep(2)


async def _to_the_end(transaction: Coroutine[Any, Any, None]) -> None:
    """A transaction left open would hold up every reader of the labels until it timed out."""
    committing = asyncio.create_task(transaction)
    try:
        await asyncio.shield(committing)
    except asyncio.CancelledError:
        await asyncio.wait([committing], timeout=_LAST_COMMIT_SECONDS)
        committing.cancel()
        raise
