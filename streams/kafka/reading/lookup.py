"""Finds records in a large topic, by their position."""

from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Iterable
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from streams.core.post import IncomingPost, Post, Source
from streams.kafka.cluster import Cluster
from streams.kafka.reading.ranges import retained_offsets
from streams.kafka.records import PostReader


class Position(NamedTuple):
    topic: str
    partition: int
    offset: int


async def posts_at(
    cluster: Cluster, read: PostReader, sources: Collection[Source]
) -> AsyncIterator[tuple[Source, Post | None]]:
    """Each source with its post, or None if Kafka no longer has it."""
    missing = dict.fromkeys(sources)
    async for record in records_at(cluster, (Position(s.topic, s.partition, s.offset) for s in sources)):
        incoming = read(record)
        # A topic that was made anew has other records at the same offsets, but not with the same timestamps.
        if isinstance(incoming, IncomingPost) and incoming.source and incoming.source in missing:
            del missing[incoming.source]
            yield incoming.source, incoming.post
    for source in missing:
        yield source, None


async def records_at(cluster: Cluster, places: Iterable[Position]) -> AsyncIterator[ConsumerRecord]:
    """Those of the records that were committed and that Kafka still has, each once."""
    wanted = defaultdict[TopicPartition, set[int]](set)
    for topic, number, offset in places:
        wanted[TopicPartition(topic, number)].add(offset)
    existing = await cluster.partitions(*{partition.topic for partition in wanted}) if wanted else []
    if not (partitions := [partition for partition in existing if partition in wanted]):
        return
    async with cluster.paused_consumer(
        partitions, auto_offset_reset="earliest", fetch_max_wait_ms=10
    ) as consumer:
        for partition, kept in (await retained_offsets(cluster, consumer, partitions)).items():
            position = kept.start
            for offset in sorted(wanted[partition]):
                if position <= offset < kept.stop:
                    async with cluster.with_timeout():
                        records, position = await _fetch(consumer, partition, offset)
                    for record in records:
                        if record.offset in wanted[partition]:
                            yield record


async def _fetch(
    consumer: AIOKafkaConsumer, partition: TopicPartition, offset: int
) -> tuple[list[ConsumerRecord], int]:
    """Some records from `offset` on, and the offset after them."""
    consumer.seek(partition, offset)
    consumer.resume(partition)
    records = []
    while (position := await consumer.position(partition)) == offset:
        records = (await consumer.getmany(timeout_ms=20)).get(partition, [])
    consumer.pause(partition)
    return records, position
