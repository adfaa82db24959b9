"""Sends dead letters through their workers' processors again, in this process.

A letter's outputs are committed with its offset, so none is retried twice.
"""

import dataclasses
from collections.abc import AsyncIterator, Awaitable, Callable, Container, Sequence
from contextlib import aclosing, suppress
from datetime import UTC, datetime
from typing import Any, Literal

from aiokafka import AIOKafkaProducer, ConsumerRecord, TopicPartition

from streams.core.batches import in_batches
from streams.core.failures import BadRecord, Refusal
from streams.core.post import Source
from streams.kafka.admin.topics import RETRY
from streams.kafka.cluster import Cluster
from streams.kafka.loop.processor import Processed, Processor
from streams.kafka.reading.dead_letters import DeadLetter, read_letter
from streams.kafka.reading.lookup import Position, records_at, records_of
from streams.kafka.reading.ranges import read_ranges, retained_offsets
from streams.kafka.records import (
    MAX_OUTPUT_BYTES,
    Message,
    PostReader,
    milliseconds,
    read_model,
    source_of,
    write_dead_letter,
)
from streams.kafka.transaction import commit, fencing_producer
from streams.queue.items import QueueItem
from streams.queue.records import read_view_input

_BATCH = 16


class RetriedLetter(DeadLetter):
    """After `failed`, the cause and the detail are those of the new dead letter."""

    outcome: Literal["passed", "failed", "superseded", "gone"]


class _TooLarge(Exception):
    """The broker refused a message, after which aiokafka's producer cannot go on."""


class Retrier:
    """`processor_of` gives a worker's processor by its name. Only those that have a letter are asked for.

    The records that are `outdated` are closed without going through.
    """

    def __init__(
        self,
        cluster: Cluster,
        read_post: PostReader,
        processor_of: Callable[[str], Awaitable[Processor[Any]]],
        outdated: Container[Source],
    ) -> None:
        self._cluster, self._read_post, self._processor_of = cluster, read_post, processor_of
        self._outdated = outdated
        self._group = cluster.topics.group_of(RETRY)
        self._done, self._too_large = set[Position](), set[Position]()

    async def __call__(self) -> AsyncIterator[RetriedLetter | BadRecord]:
        """Ends at the last letter that was there at its start."""
        if not (partitions := await self._cluster.partitions(self._cluster.topics.dead_letters)):
            return
        async with self._cluster.consumer() as consumer:
            kept = await retained_offsets(self._cluster, consumer, partitions)
        while True:
            with suppress(_TooLarge):
                async for ending in self._retry_open(kept):
                    yield ending
                return

    async def _retry_open(
        self, kept: dict[TopicPartition, range]
    ) -> AsyncIterator[RetriedLetter | BadRecord]:
        # Only once another run is fenced are the offsets final.
        async with fencing_producer(self._cluster, self._group) as producer:
            closed = await self._cluster.committed(self._group, list(kept))
            spans = {key: range(max(closed.get(key, 0), span.start), span.stop) for key, span in kept.items()}
            async with aclosing(read_ranges(self._cluster, spans)) as batches:
                async for records in batches:
                    for batch in in_batches(records, _BATCH):
                        for ending in await self._retry(producer, batch):
                            yield ending

    async def _retry(
        self, producer: AIOKafkaProducer, records: Sequence[ConsumerRecord]
    ) -> list[RetriedLetter | BadRecord]:
        """A record that has several letters, as after the queue's view is rebuilt, goes through once."""
        endings: list[RetriedLetter | BadRecord] = []
        letters, originals = dict[Position, DeadLetter](), list[ConsumerRecord]()
        for record in records:
            letter = read_letter(record, self._read_post, retried=True)
            if isinstance(letter, BadRecord):
                endings.append(letter)
            elif (place := _position(letter)) not in self._done and place not in letters:
                letters[place] = letter
                if letter.source in self._outdated:
                    endings.append(RetriedLetter(**vars(letter), outcome="superseded"))
                elif original := await self._original(letter, record):
                    originals.append(original)
                else:
                    is_item = letter.topic == self._cluster.topics.queue
                    endings.append(RetriedLetter(**vars(letter), outcome="superseded" if is_item else "gone"))

        results = []
        for topic in sorted({record.topic for record in originals}):
            results += await self._run(topic, [record for record in originals if record.topic == topic])
        offsets = {TopicPartition(record.topic, record.partition): record.offset + 1 for record in records}
        await self._commit(producer, results, offsets)
        self._done |= letters.keys()
        return endings + [_retried(letters[_position(result.record)], result) for result in results]

    async def _original(self, letter: DeadLetter, record: ConsumerRecord) -> ConsumerRecord | None:
        """The original record. None if it is gone or superseded."""
        if letter.topic == self._cluster.topics.queue:
            changes = [change async for change in records_of(self._cluster, letter.topic, [record.key])]
            newest = max(changes, key=lambda change: (change.timestamp, change.offset), default=None)
            is_current = newest and _position(newest) == _position(letter) and not _has_expired(newest)
            return newest if is_current else None
        if letter.truncated:
            whole = [each async for each in records_at(self._cluster, [_position(letter)])]
            return next((each for each in whole if (each.value or b"").startswith(record.value)), None)
        timestamp = milliseconds(letter.source.timestamp)
        return dataclasses.replace(record, **_position(letter)._asdict(), timestamp=timestamp)

    async def _run(self, topic: str, records: Sequence[ConsumerRecord]) -> list[Processed]:
        topics = self._cluster.topics
        if topic in {topics.labels, topics.decisions}:
            return [self._for_the_view(record) for record in records]
        processor = await self._processor_of(
            {topics.escalations: "verify", topics.queue: "deliver"}.get(topic, "screen")
        )
        batches = in_batches(records, processor.batch_size)
        results = [result for batch in batches for result in await processor.run(batch)]
        return [processor.refused(r) if _position(r.record) in self._too_large else r for r in results]

    def _for_the_view(self, record: ConsumerRecord) -> Processed:
        """The view has read past it, so a readable record is appended to its topic again."""
        source, topics = source_of(record), self._cluster.topics
        read = read_view_input(record, topics)
        if isinstance(read, BadRecord):
            return Processed(
                record, source, read, [write_dead_letter(record, read, source, topics, MAX_OUTPUT_BYTES)]
            )
        again = Message(record.topic, read.post_id.encode(), record.value, (), record.timestamp)
        return Processed(record, source, [], [again])

    async def _commit(
        self, producer: AIOKafkaProducer, results: list[Processed], offsets: dict[TopicPartition, int]
    ) -> None:
        messages = [message for result in results for message in result.messages]
        if refused := await commit(self._cluster, producer, messages, self._group, offsets):
            place = next(_position(result.record) for result in results if refused in result.messages)
            if place in self._too_large:
                raise Refusal(
                    f"max.message.bytes of {refused.topic} leaves no room for a record of {place.topic}"
                )
            self._too_large.add(place)
            raise _TooLarge


def _position(of: DeadLetter | ConsumerRecord) -> Position:
    return Position(of.topic, of.partition, of.offset)


def _has_expired(change: ConsumerRecord) -> bool:
    item = read_model(QueueItem, change)
    return isinstance(item, QueueItem) and item.expires_at <= datetime.now(UTC)


def _retried(letter: DeadLetter, result: Processed) -> RetriedLetter:
    if isinstance(failure := result.outcome, BadRecord):
        return RetriedLetter(
            **vars(letter) | {"cause": failure.cause, "detail": str(failure)}, outcome="failed"
        )
    return RetriedLetter(**vars(letter), outcome="passed")
