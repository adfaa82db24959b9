"""Reads ranges of a topic, and a consumer group's lag."""

from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from streams.kafka.cluster import Cluster
from streams.kafka.records import from_milliseconds, milliseconds

Record = ConsumerRecord


@dataclass(frozen=True)
class GroupHealth:
    workers: int
    lag: int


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
) -> AsyncGenerator[list[ConsumerRecord], None]:
    """The committed records in these ranges of offsets, in batches."""
    if not (unread := {partition: span.stop for partition, span in spans.items() if span}):
        return
    async with cluster.consumer(auto_offset_reset="earliest", fetch_max_wait_ms=50) as consumer:
        consumer.assign(list(unread))
        for partition in unread:
            consumer.seek(partition, spans[partition].start)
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
    return GroupHealth(
        workers=len(description.to_object()["groups"][0]["members"]),
        lag=sum(len(range(max(committed.get(key, 0), kept[key].start), kept[key].stop)) for key in kept),
    )
