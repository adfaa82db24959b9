"""The queue worker's offsets, and the transactions that move them."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition

from streams.core.failures import Outage
from streams.kafka.cluster import Cluster
from streams.kafka.reading.ranges import Record, read_ranges
from streams.kafka.records import Message, milliseconds
from streams.kafka.transaction import commit, fencing_producer

Offsets = dict[tuple[str, int], int]
"""For each topic and partition, the next offset."""


@dataclass
class ViewTopics:
    cluster: Cluster
    producer: AIOKafkaProducer
    consumer: AIOKafkaConsumer
    partitions: list[TopicPartition]
    committed: Offsets

    async def ends(self) -> Offsets:
        async with self.cluster.with_timeout():
            return dict(await self.consumer.end_offsets(self.partitions))

    async def starts(self) -> Offsets:
        async with self.cluster.with_timeout():
            return dict(await self.consumer.beginning_offsets(self.partitions))

    async def offsets_at(self, moment: datetime, ends: Offsets) -> Offsets:
        async with self.cluster.with_timeout():
            times = dict.fromkeys(self.partitions, max(milliseconds(moment), 0))
            found = await self.consumer.offsets_for_times(times)
        return {key: min(first.offset, ends[key]) if first else ends[key] for key, first in found.items()}

    def read(self, starts: Offsets, ends: Offsets) -> AsyncIterator[list[Record]]:
        spans = {TopicPartition(*key): range(starts.get(key, 0), end) for key, end in ends.items()}
        return read_ranges(self.cluster, spans)

    async def commit(self, messages: Sequence[Message], offsets: Mapping[tuple[str, int], int]) -> None:
        """Writes the messages and moves the group's offsets, both or neither."""
        group = self.cluster.topics.group_of("queue")
        moved = {TopicPartition(*key): offset for key, offset in offsets.items()}
        if refused := await commit(self.cluster, self.producer, messages, group, moved):
            raise Outage(
                "Kafka", f"raise the max.message.bytes of {refused.topic} to that of the labels topic"
            )
        self.committed |= offsets


@asynccontextmanager
async def open_view_topics(cluster: Cluster) -> AsyncIterator[ViewTopics]:
    """Fences the previous leader, even one that is only frozen."""
    topics, group = cluster.topics, cluster.topics.group_of("queue")
    async with fencing_producer(cluster, group) as producer, cluster.consumer() as consumer:
        partitions = await cluster.partitions(topics.labels, topics.decisions)
        committed: Offsets = dict(await cluster.committed(group, partitions))
        yield ViewTopics(cluster, producer, consumer, partitions, committed)
