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
from streams.core.concurrency import run_concurrently
from streams.core.failures import Outage
from streams.kafka.cluster import Cluster
from streams.kafka.loop.fetcher import BatchFetcher
from streams.kafka.loop.in_flight import InFlightLimit
from streams.kafka.loop.processor import Processed, Processor
from streams.kafka.reading.ranges import retained_offsets
from streams.kafka.transaction import commit, fencing_producer
from streams.stages.retry import retry_on_outage

_LAST_COMMIT_SECONDS = 5

log = structlog.get_logger()


@dataclass(frozen=True)
class _Batch:
    results: asyncio.Task[list[Processed]]
    size: int
    next_offset: int


class PartitionLoop:
    def __init__(
        self, cluster: Cluster, processor: Processor[Any], partition: TopicPartition, limit: InFlightLimit
    ) -> None:
        self._cluster, self._processor, self._partition, self._limit = cluster, processor, partition, limit
        self._group = cluster.topics.group_of(processor.name)
        self._window: deque[_Batch] = deque()
        self._changed = asyncio.Condition()
        self._committed = 0
        self._group_offset: int | None = None
        """It is ahead of `_committed` while records are read again for the stage's own store."""
        self._too_large: set[int] = set()

    async def run(self) -> None:
        """Runs until cancelled. After trouble with Kafka it starts again from what is committed."""
        structlog.contextvars.bind_contextvars(partition=self._partition.partition)
        name, (topic, number) = self._processor.name, self._partition
        is_main = topic == self._cluster.topics.inputs_of(name)[0]
        kind = name.partition(".")[2] if is_main else topic.rpartition(".")[2]
        labels = self._processor.role, f"{kind}-{number}" if kind else str(number)
        self._lag = metrics.CONSUMER_LAG.labels(*labels)
        try:
            await retry_on_outage(self._run_as_owner)
        finally:
            metrics.CONSUMER_LAG.remove(*labels)

    async def _run_as_owner(self) -> None:
        # aiokafka cannot fence by group, so each partition has a transactional id of its own. Only once the
        # last owner is fenced is the committed offset final.
        owner = f"{self._group}.{self._partition.topic}.{self._partition.partition}"
        async with (
            fencing_producer(self._cluster, owner) as producer,
            self._cluster.consumer(auto_offset_reset="none") as consumer,
        ):
            kept = (await retained_offsets(self._cluster, consumer, [self._partition]))[self._partition]
            await self._find_start(kept, producer)
            unread = range(self._committed, kept.stop)
            fetcher = BatchFetcher(consumer, self._partition, unread, self._limit, self._processor.batch_size)
            try:
                await run_concurrently(self._read(fetcher), self._write(producer), self._watch_lag(consumer))
            finally:
                while self._window:
                    batch = self._window.pop()
                    batch.results.cancel()
                    self._limit.release(batch.size)

    async def _find_start(self, kept: range, producer: AIOKafkaProducer) -> None:
        partition, positions = self._partition, self._processor.positions
        offset = self._group_offset = (await self._cluster.committed(self._group, [partition])).get(partition)
        if positions:
            stored = await positions.load(partition)
            # A position past the end is of a topic that has been deleted since.
            is_known = stored is not None and stored <= max(kept.stop, offset or 0)
            offset = min(each for each in (stored, offset) if each is not None) if is_known else None
        self._committed = kept.start if offset is None else offset
        if (lost := kept.start - self._committed) > 0:
            log.error("retention removed records before they were read", lost=lost, from_offset=offset)
            metrics.RECORDS_EXPIRED.labels(self._processor.role).inc(lost)
        if offset is None or lost > 0:
            # From here on, any record that is removed unread is noticed, and only once.
            await self._commit(producer, [], kept.start, is_start=True)

    async def _read(self, fetcher: BatchFetcher) -> None:
        while True:
            async with self._changed:
                await self._changed.wait_for(lambda: len(self._window) < self._processor.window)
            await self._begin(fetcher)
            async with self._changed:
                self._changed.notify_all()

    async def _begin(self, fetcher: BatchFetcher) -> None:
        fetched = await fetcher.next()
        results = asyncio.create_task(self._processor.run(fetched.records))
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
            await _finish_if_cancelled(self._commit(producer, results, finished[-1].next_offset))
        finally:
            for batch in finished:
                self._limit.release(batch.size)

    async def _commit(
        self, producer: AIOKafkaProducer, results: list[Processed], next_offset: int, is_start: bool = False
    ) -> None:
        if positions := self._processor.positions:
            await positions.save(self._partition, None if is_start else self._committed, next_offset)
        if self._group_offset is None or next_offset > self._group_offset:
            new = [result for result in results if result.record.offset >= (self._group_offset or 0)]
            await self._commit_outputs(producer, new, next_offset)
        self._committed = next_offset

    async def _commit_outputs(
        self, producer: AIOKafkaProducer, results: list[Processed], next_offset: int
    ) -> None:
        results = [self._processor.refused(r) if r.record.offset in self._too_large else r for r in results]
        messages = [message for result in results for message in result.messages]
        offsets = {self._partition: next_offset}
        if refused := await commit(self._cluster, producer, messages, self._group, offsets):
            self._too_large.update(result.record.offset for result in results if refused in result.messages)
            # The refusal has left a gap in the producer's sequence numbers, so we need a new one.
            raise Outage("Kafka", f"an output is too large for {refused.topic}")
        self._group_offset = next_offset
        self._too_large = {offset for offset in self._too_large if offset >= next_offset}
        self._processor.count(results)

    async def _watch_lag(self, consumer: AIOKafkaConsumer) -> None:
        """Asks the broker, because a consumer that is waiting out an outage fetches nothing."""
        while True:
            async with self._cluster.with_timeout():
                end = (await consumer.end_offsets([self._partition]))[self._partition]
            self._lag.set(max(end - self._committed, 0))
            await asyncio.sleep(2)


async def _finish_if_cancelled(transaction: Coroutine[Any, Any, None]) -> None:
    """A transaction left open would hold up every reader of the labels until it timed out."""
    committing = asyncio.create_task(transaction)
    try:
        await asyncio.shield(committing)
    except asyncio.CancelledError:
        await asyncio.wait([committing], timeout=_LAST_COMMIT_SECONDS)
        committing.cancel()
        raise
