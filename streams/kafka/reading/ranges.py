"""Reads ranges of a topic, and a consumer group's lag."""

from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import aclosing
from dataclasses import dataclass, field
from datetime import UTC, datetime

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from streams.kafka.cluster import Cluster
from streams.kafka.records import from_milliseconds, milliseconds

Record = ConsumerRecord
READING = {"auto_offset_reset": "earliest", "fetch_max_wait_ms": 20}


@dataclass(frozen=True)
class GroupHealth:
    workers: int
    lag: int
    unread: Mapping[TopicPartition, range] = field(default_factory=dict, compare=False)


async def read_topic(
    cluster: Cluster, topic: str, since: datetime | None = None, until: datetime | None = None
) -> AsyncIterator[list[ConsumerRecord]]:
    """The records committed so far, from `since` up to but not including `until`, in batches.

    It reads on past `until`, because a record may be committed long after its timestamp.
    """
    if not (partitions := await cluster.partitions(topic)):
        return
    first = max(milliseconds(since), 0) if since else 0
    last = milliseconds(until) if until else float("inf")
    async with cluster.paused_consumer(partitions) as consumer, cluster.with_timeout():
        ends = await consumer.end_offsets(partitions)
        starts = await consumer.offsets_for_times(dict.fromkeys(partitions, first))
    spans = {partition: range(start.offset, ends[partition]) for partition, start in starts.items() if start}
    async for records in read_ranges(cluster, spans):
        yield [record for record in records if first <= record.timestamp < last]


async def read_ranges(
    cluster: Cluster, spans: Mapping[TopicPartition, range]
) -> AsyncGenerator[list[ConsumerRecord]]:
    """The committed records in these ranges of offsets, in batches."""
    if partitions := [partition for partition, span in spans.items() if span]:
        async with cluster.paused_consumer(partitions, **READING) as consumer:
            async for records in read_with(cluster, consumer, spans):
                yield records


async def read_with(
    cluster: Cluster, consumer: AIOKafkaConsumer, spans: Mapping[TopicPartition, range]
) -> AsyncIterator[list[ConsumerRecord]]:
    """The same, on a consumer that is assigned their partitions."""
    unread = {partition: span.stop for partition, span in spans.items() if span}
    consumer.pause(*consumer.assignment())
    for partition in unread:
        consumer.seek(partition, spans[partition].start)
        consumer.resume(partition)
    while unread:
        async with cluster.with_timeout():
            records = await _next_records(consumer, unread)
        yield records


async def _next_records(
    consumer: AIOKafkaConsumer, unread: dict[TopicPartition, int]
) -> list[ConsumerRecord]:
    """Returns once it has made progress, and takes each partition that is read to its end out of `unread`."""
    while True:
        fetched = await consumer.getmany(timeout_ms=50)
        records = [r for partition, batch in fetched.items() for r in batch if r.offset < unread[partition]]
        finished = [
            partition for partition, end in unread.items() if await consumer.position(partition) >= end
        ]
        consumer.pause(*finished)
        for partition in finished:
            del unread[partition]
        if records or finished:
            return records


async def offsets_since(
    cluster: Cluster, partitions: list[TopicPartition], since: datetime
) -> dict[TopicPartition, int]:
    """Of each one's first record from that time on, or else of its end."""
    async with cluster.paused_consumer(partitions) as consumer, cluster.with_timeout():
        ends: dict[TopicPartition, int] = await consumer.end_offsets(partitions)
        firsts = await consumer.offsets_for_times(dict.fromkeys(partitions, max(milliseconds(since), 0)))
    return ends | {partition: first.offset for partition, first in firsts.items() if first}


async def retained_offsets(
    cluster: Cluster, consumer: AIOKafkaConsumer, partitions: list[TopicPartition]
) -> dict[TopicPartition, range]:
    """From the oldest record that retention has left, to the end of what is committed."""
    async with cluster.with_timeout():
        starts, ends = await consumer.beginning_offsets(partitions), await consumer.end_offsets(partitions)
    return {partition: range(starts[partition], ends[partition]) for partition in partitions}


async def retained_by_topic(cluster: Cluster, *topics: str) -> dict[TopicPartition, range]:
    """`retained_offsets` of each of their partitions."""
    partitions = await cluster.partitions(*topics)
    async with cluster.paused_consumer(partitions) as consumer:
        return await retained_offsets(cluster, consumer, partitions)


async def oldest_records(cluster: Cluster, topic: str) -> tuple[datetime | None, datetime]:
    """The time before which retention has removed records, if it has; and that of the oldest record left."""
    kept, now = await retained_by_topic(cluster, topic), datetime.now(UTC)
    async with cluster.paused_consumer(list(kept)) as consumer, cluster.with_timeout():
        oldest = await consumer.offsets_for_times(dict.fromkeys(kept, 0))
    times = {p: from_milliseconds(first.timestamp) if first else now for p, first in oldest.items()}
    return max((time for p, time in times.items() if kept[p].start), default=None), min(
        times.values(), default=now
    )


async def group_health(cluster: Cluster, stage: str) -> GroupHealth:
    group = cluster.topics.group_of(stage)
    kept = await retained_by_topic(cluster, *cluster.topics.inputs_of(stage))
    committed = await cluster.committed(group, list(kept))
    async with cluster.admin() as admin, cluster.with_timeout():
        (description,) = await admin.describe_consumer_groups([group])
    unread = {key: range(max(committed.get(key, 0), span.start), span.stop) for key, span in kept.items()}
    return GroupHealth(
        workers=len(description.to_object()["groups"][0]["members"]),
        lag=sum(map(len, unread.values())),
        unread=unread,
    )


async def oldest_among(cluster: Cluster, spans: Mapping[TopicPartition, range]) -> datetime | None:
    """The time of the oldest of their first records."""
    times = []
    for partition, span in spans.items():
        async with aclosing(read_ranges(cluster, {partition: span})) as batches:
            times += [from_milliseconds(first.timestamp) for first in (await anext(batches, []))[:1]]
    return min(times, default=None)
