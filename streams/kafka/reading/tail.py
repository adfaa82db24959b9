"""Reads partitions up to their present end, again and again, on one connection."""

from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from streams.core.failures import Outage
from streams.kafka.cluster import Cluster
from streams.kafka.reading.ranges import READING, read_with


class Tail:
    """For one caller at a time. After a failure, `on_record` may be given a record again."""

    def __init__(self, cluster: Cluster, on_record: Callable[[ConsumerRecord], None]) -> None:
        self._cluster, self._on_record = cluster, on_record
        self._opened = AsyncExitStack()
        self._consumer: AIOKafkaConsumer | None = None

    async def read_from(self, starts: Mapping[TopicPartition, int]) -> dict[TopicPartition, int]:
        """Reads all that is committed now, and gives the offsets to go on from."""
        try:
            async with self._cluster.with_timeout():
                consumer = await self._assigned(list(starts))
                ends = await consumer.end_offsets(list(starts))
            spans = {partition: range(start, ends[partition]) for partition, start in starts.items()}
            async for records in read_with(self._cluster, consumer, spans):
                for record in records:
                    self._on_record(record)
        except Outage:
            await self.aclose()
            raise
        return {partition: max(span.start, span.stop) for partition, span in spans.items()}

    async def aclose(self) -> None:
        self._consumer = None
        await self._opened.aclose()

    async def _assigned(self, partitions: list[TopicPartition]) -> AIOKafkaConsumer:
        if not (self._consumer and self._consumer.assignment() == set(partitions)):
            await self.aclose()
            opening = self._cluster.paused_consumer(partitions, **READING)
            self._consumer = await self._opened.enter_async_context(opening)
        return self._consumer
