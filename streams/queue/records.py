"""How the queue and the moderators' decisions are written as Kafka records, and read back."""

import asyncio
import time
from collections import OrderedDict, defaultdict
from collections.abc import AsyncIterator
from datetime import UTC, datetime

from aiokafka import ConsumerRecord, TopicPartition
from pydantic import ValidationError

from streams.core.events import LabelEvent
from streams.core.failures import BadRecord
from streams.kafka.admin.topics import Topics
from streams.kafka.cluster import Cluster
from streams.kafka.reading.ranges import group_health, read_ranges, read_topic, retained_offsets
from streams.kafka.records import Message, read_label, read_model, source_of
from streams.queue.decision import ModeratorDecision
from streams.queue.items import QueueChange, QueueItem, Removal

ViewInput = LabelEvent | ModeratorDecision


def write_change(change: QueueChange, topics: Topics) -> Message:
    """A removal is a tombstone, so it travels in a header."""
    key, entry = change.entry.post_id.encode(), change.entry.model_dump_json().encode()
    headers = [("urgent", b"true" if change.was_urgent else b"false")]
    if isinstance(change.entry, QueueItem):
        return Message(topics.queue, key, entry, headers)
    return Message(topics.queue, key, None, [*headers, ("removal", entry)])


def read_change(record: ConsumerRecord) -> QueueChange | BadRecord:
    headers = dict(record.headers)
    try:
        entry = (
            Removal.model_validate_json(headers.get("removal") or b"")
            if record.value is None
            else read_model(QueueItem, record)
        )
    except ValidationError:
        return BadRecord("invalid", "the tombstone has no `removal` header that can be read")
    if isinstance(entry, BadRecord):
        return entry
    return QueueChange(entry=entry, was_urgent=headers.get("urgent") == b"true", record=source_of(record))


class LaterChanges:
    """Looks ahead in the queue topic. It reads each record once, and remembers only those still to come."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._read_to: dict[TopicPartition, int] = {}
        self._last_offsets = defaultdict[TopicPartition, OrderedDict[bytes, int]](OrderedDict)

    async def supersede(self, change: QueueChange) -> bool:
        """Whether the post has changed again since."""
        if not (at := change.record):
            return False
        partition = TopicPartition(at.topic, at.partition)
        async with self._cluster.consumer() as consumer:
            end = (await retained_offsets(self._cluster, consumer, [partition]))[partition].stop
        last, start = self._last_offsets[partition], max(self._read_to.get(partition, 0), at.offset + 1)
        async for records in read_ranges(self._cluster, {partition: range(start, end)}):
            for record in records:
                last[record.key] = record.offset
                last.move_to_end(record.key)
        self._read_to[partition] = max(start, end)
        while last and next(iter(last.values())) <= at.offset:
            last.popitem(last=False)
        return change.entry.post_id.encode() in last


async def stored_queue(cluster: Cluster) -> dict[str, QueueItem]:
    """The items that no tombstone has followed, by their post's id."""
    latest: dict[bytes, ConsumerRecord] = {}
    async for records in read_topic(cluster, cluster.topics.queue):
        for record in records:
            if record.value is None:
                latest.pop(record.key, None)
            else:
                latest[record.key] = record
    items = (read_model(QueueItem, record) for record in latest.values())
    return {item.post_id: item for item in items if isinstance(item, QueueItem)}


async def current_queue(cluster: Cluster) -> list[QueueItem]:
    now = datetime.now(UTC)
    return [item for item in (await stored_queue(cluster)).values() if item.expires_at > now]


async def view_is_current(cluster: Cluster, seconds: float) -> bool:
    """Waits that long, if a queue worker is running, for it to reach what is committed now."""
    topics, deadline = cluster.topics, time.monotonic() + seconds
    partitions = await cluster.partitions(topics.labels, topics.decisions)
    async with cluster.consumer() as consumer:
        kept = await retained_offsets(cluster, consumer, partitions)
    while True:
        done = await cluster.committed(topics.group_of("queue"), partitions)
        if all(done.get(partition, 0) >= span.stop for partition, span in kept.items() if span):
            return True
        if time.monotonic() > deadline or not (await group_health(cluster, "queue")).workers:
            return False
        await asyncio.sleep(0.1)


async def send_decision(cluster: Cluster, decision: ModeratorDecision) -> None:
    value = decision.model_dump_json(exclude_none=True).encode()
    async with cluster.producer() as producer, cluster.with_timeout():
        await producer.send_and_wait(cluster.topics.decisions, value, decision.post_id.encode())


def read_decision(record: ConsumerRecord) -> ModeratorDecision | BadRecord:
    decision = read_model(ModeratorDecision, record)
    if isinstance(decision, BadRecord):
        return decision
    # No decision was made after it was written, whatever the review tool's clock or time zone says.
    written = source_of(record).timestamp
    if "decided_at" in decision.model_fields_set and decision.decided_at <= written:
        return decision
    return decision.model_copy(update={"decided_at": written})


def read_view_input(record: ConsumerRecord, topics: Topics) -> ViewInput | BadRecord:
    return read_label(record) if record.topic == topics.labels else read_decision(record)


async def all_decisions(cluster: Cluster) -> AsyncIterator[ModeratorDecision]:
    """Those that cannot be read are left out: the queue worker makes dead letters of them."""
    async for records in read_topic(cluster, cluster.topics.decisions):
        for decision in map(read_decision, records):
            if not isinstance(decision, BadRecord):
                yield decision
