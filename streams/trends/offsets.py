"""Commits the trends worker's offsets.

Faust's own commits stop for good at an offset that holds no record, such as a transaction's marker.
"""

import asyncio
from collections.abc import Awaitable, Callable

from aiokafka import TopicPartition

from streams.kafka.cluster import Cluster
from streams.kafka.transaction import commit, fencing_producer
from streams.stages.retry import retry_on_outage

_PAUSE_SECONDS = 1


class Offsets:
    """`flush` returns once Kafka has all that was written to the table."""

    def __init__(self, cluster: Cluster, flush: Callable[[], Awaitable[None]]) -> None:
        self._cluster, self._flush = cluster, flush
        self._group = cluster.topics.group_of("trends")
        self._next: dict[TopicPartition, int] = {}
        self._has_moved = asyncio.Event()

    def note_handled(self, topic: str, partition: int, offset: int) -> None:
        self._next[TopicPartition(topic, partition)] = offset + 1
        self._has_moved.set()

    async def run(self) -> None:
        """Runs until cancelled."""
        await retry_on_outage(self._run_as_owner)

    async def _run_as_owner(self) -> None:
        await self._has_moved.wait()  # A worker that only stands by must not fence the one that reads.
        async with fencing_producer(self._cluster, f"{self._group}.offsets") as producer:
            while await self._has_moved.wait():
                offsets = dict(self._next)
                async with self._cluster.with_timeout():
                    await self._flush()
                await commit(self._cluster, producer, [], self._group, offsets)
                if offsets == self._next:
                    self._has_moved.clear()
                await asyncio.sleep(_PAUSE_SECONDS)
