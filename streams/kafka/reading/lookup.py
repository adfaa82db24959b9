"""Finds records in a large topic, by position or by key."""

from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Iterable
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import NoError, for_code
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.record.memory_records import MemoryRecords

from streams.core.concurrency import run_concurrently
from streams.core.post import IncomingPost, Post, Source
from streams.kafka.cluster import Cluster
from streams.kafka.reading.ranges import retained_offsets
from streams.kafka.records import PostReader

_SCAN_BYTES = 2**21
_READ_COMMITTED = 1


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
    async with cluster.consumer(auto_offset_reset="earliest", fetch_max_wait_ms=10) as consumer:
        consumer.assign(partitions)
        consumer.pause(*partitions)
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


async def records_of(cluster: Cluster, topic: str, keys: Collection[bytes]) -> AsyncIterator[ConsumerRecord]:
    """Every committed record with one of these keys.

    All partitions are searched: some may have been added since, and producers differ in their partitioners.
    """
    if not (partitions := await cluster.partitions(topic) if keys else []):
        return
    async with cluster.consumer() as consumer:
        consumer.assign(partitions)
        consumer.pause(*partitions)
        kept, wanted = await retained_offsets(cluster, consumer, partitions), frozenset(keys)
        found = await run_concurrently(*(_scan(cluster, consumer, p, kept[p], wanted) for p in partitions))
    async for record in records_at(cluster, (place for places in found for place in places)):
        yield record


async def _scan(
    cluster: Cluster,
    consumer: AIOKafkaConsumer,
    partition: TopicPartition,
    offsets: range,
    keys: frozenset[bytes],
) -> list[Position]:
    """Where the keys occur, in aborted records too.

    It fetches past the consumer, which would take three times as long to make an object of every record.
    """
    places, position = list[Position](), offsets.start
    while position < offsets.stop:
        async with cluster.with_timeout():
            batches = await _stored_batches(consumer, partition, position)
        while batches.has_next():
            batch = batches.next_batch()
            places += [
                Position(partition.topic, partition.partition, record.offset)
                for record in batch
                if record.key in keys
            ]
            position = batch.next_offset
    return places


async def _stored_batches(
    consumer: AIOKafkaConsumer, partition: TopicPartition, offset: int
) -> MemoryRecords:
    client, data = consumer._client, b""
    wanted = [(partition.topic, [(partition.partition, offset, _SCAN_BYTES)])]
    while not data:
        leader = client.cluster.leader_for_partition(partition)
        response = await client.send(leader, FetchRequest(100, 1, _SCAN_BYTES, _READ_COMMITTED, wanted))
        ((_, ((_, error, *_, data),)),) = response.topics
        if for_code(error) is not NoError:
            raise for_code(error)
    return MemoryRecords(data)
