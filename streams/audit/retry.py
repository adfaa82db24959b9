"""Sends dead letters through their workers' processors again, in this process.

A letter's outputs are committed with its offset, so none is retried twice.
"""

import dataclasses
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import aclosing, suppress
from datetime import UTC, datetime
from itertools import batched
from typing import Any, Literal

from aiokafka import AIOKafkaProducer, ConsumerRecord, TopicPartition
from sqlalchemy import Connection

from streams.core.events import Escalation, LabelEvent
from streams.core.failures import BadRecord, Refusal
from streams.core.fields import key_of
from streams.core.post import Source
from streams.database.connection import Database
from streams.database.events import events_of
from streams.kafka.admin.topics import RETRY
from streams.kafka.cluster import Cluster
from streams.kafka.loop.processor import Processed, Processor
from streams.kafka.reading.dead_letters import DeadLetter, read_letter
from streams.kafka.reading.lookup import Position, records_at
from streams.kafka.reading.ranges import read_ranges, retained_by_topic
from streams.kafka.records import (
    MAX_OUTPUT_BYTES,
    Message,
    PostReader,
    milliseconds,
    source_of,
    write_dead_letter,
)
from streams.kafka.transaction import commit, fencing_producer
from streams.queue.items import QueueItem
from streams.queue.later_changes import LaterChanges
from streams.queue.letters import close_letters, letter_id, retried_among, without_erased
from streams.queue.records import read_change, read_queue_input
from streams.queue.versions import record_rank
from streams.stages.stage import Outcome, Stage

_BATCH = 16


class RetriedLetter(DeadLetter):
    """After `failed`, the cause and the detail are those of the new dead letter."""

    outcome: Literal["passed", "failed", "superseded", "gone"]


class _TooLarge(Exception):
    """The broker refused a message, after which aiokafka's producer cannot go on."""


class Retrier:
    """`processor_of` gives a worker's processor by its name. Only those that have a letter are asked for."""

    def __init__(
        self,
        cluster: Cluster,
        database: Database,
        read_post: PostReader,
        processor_of: Callable[[str], Awaitable[Processor[Any]]],
    ) -> None:
        self._cluster, self._database = cluster, database
        self._read_post, self._processor_of = read_post, processor_of
        self._group = cluster.topics.group_of(RETRY)
        self._done, self._too_large = set[Position](), set[Position]()

    async def __call__(self) -> AsyncIterator[RetriedLetter | BadRecord]:
        """Ends at the last letter that was there at its start."""
        if not (kept := await retained_by_topic(self._cluster, self._cluster.topics.dead_letters)):
            return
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
                    for batch in batched(records, _BATCH):
                        for ending in await self._retry(producer, batch):
                            yield ending

    async def _retry(
        self, producer: AIOKafkaProducer, records: Sequence[ConsumerRecord]
    ) -> list[RetriedLetter | BadRecord]:
        """A record that has several letters goes through once. An erased post's is closed without a word."""
        read = [(read_letter(record, self._read_post, retried=True), record) for record in records]
        endings: list[RetriedLetter | BadRecord] = [bad for bad, _ in read if isinstance(bad, BadRecord)]
        readable = [(letter, record) for letter, record in read if isinstance(letter, DeadLetter)]
        closed, kept, outdated = await self._database.read(self._look_up, [letter for letter, _ in readable])
        letters, originals = dict[Position, DeadLetter](), list[ConsumerRecord]()
        for letter, record in readable:
            is_change = letter.topic == self._cluster.topics.queue
            if (place := _position(letter)) in self._done or place in letters or letter_id(letter) in closed:
                continue
            # Receivers must still hear of the erasure itself.
            if letter not in kept and not (is_change and not record.value):
                continue
            letters[place] = letter if letter in kept else letter.model_copy(update={"post_id": None})
            if letter.source in outdated:
                endings.append(RetriedLetter(**vars(letter), outcome="superseded"))
            elif original := await self._original(letter, record):
                originals.append(original)
            else:
                endings.append(
                    RetriedLetter(**vars(letters[place]), outcome="superseded" if is_change else "gone")
                )

        results = []
        for topic in sorted({record.topic for record in originals}):
            results += await self._run(topic, [record for record in originals if record.topic == topic])
        offsets = {TopicPartition(record.topic, record.partition): record.offset + 1 for record in records}
        await self._commit(producer, results, offsets)
        self._done |= letters.keys()
        await self._database.write(close_letters, kept)
        return endings + [_retried(letters[_position(result.record)], result) for result in results]

    def _look_up(
        self, connection: Connection, letters: Sequence[DeadLetter]
    ) -> tuple[set[str], list[DeadLetter], set[Source]]:
        """The ids of those that were retried, those not erased, and the posts that have a later version."""
        topics = self._cluster.topics
        of_posts = {
            each.source: key_of(each.post_id)
            for each in letters
            if each.post_id and each.topic not in {topics.queue, *topics.inputs_of("queue")}
        }
        events = events_of(connection, set(of_posts.values()))
        outdated = {
            source
            for source, key in of_posts.items()
            if any(record_rank(event) > (False, source.timestamp, source.offset) for event in events[key])
        }
        return retried_among(connection, letters), without_erased(connection, letters), outdated

    async def _original(self, letter: DeadLetter, record: ConsumerRecord) -> ConsumerRecord | None:
        """The original record. None if it is gone or superseded."""
        if letter.topic == self._cluster.topics.queue:
            found = [
                each
                async for each in records_at(self._cluster, [_position(letter)])
                if each.key == record.key
            ]
            return found[0] if found and await self._is_current(found[0]) else None
        if letter.truncated:
            whole = [each async for each in records_at(self._cluster, [_position(letter)])]
            return next((each for each in whole if (each.value or b"").startswith(record.value)), None)
        timestamp = milliseconds(letter.source.timestamp)
        return dataclasses.replace(record, **_position(letter)._asdict(), timestamp=timestamp)

    async def _is_current(self, record: ConsumerRecord) -> bool:
        if isinstance(change := read_change(record), BadRecord):
            return True
        has_expired = isinstance(change.entry, QueueItem) and change.entry.expires_at <= datetime.now(UTC)
        async with aclosing(LaterChanges(self._cluster)) as later:
            return not (has_expired or await later.supersede(change))

    async def _run(self, topic: str, records: Sequence[ConsumerRecord]) -> list[Processed]:
        topics = self._cluster.topics
        if topic in topics.inputs_of("queue"):
            return [self._for_the_queue_worker(record) for record in records]
        name = next((name for name in ("verify", "deliver") if topic in topics.inputs_of(name)), "screen")
        processor = await self._processor_of(name)
        batches = batched(records, processor.batch_size)
        results = [result for batch in batches for result in await processor.run(batch)]
        return [processor.refused(r) if _position(r.record) in self._too_large else r for r in results]

    def _for_the_queue_worker(self, record: ConsumerRecord) -> Processed:
        """The worker has read past it, so a readable record is appended to its topic again."""
        source, topics = source_of(record), self._cluster.topics
        read = read_queue_input(record, topics, self._read_post)
        if isinstance(read, BadRecord):
            return Processed(
                record, source, read, [write_dead_letter(record, read, source, topics, MAX_OUTPUT_BYTES)]
            )
        again = Message(record.topic, record.key, record.value, (), record.timestamp)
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


def refusing_over_budget(verify: Stage[Escalation]) -> Stage[Escalation]:
    """A letter must not be closed without its check."""

    async def checked(escalations: Sequence[Escalation]) -> Sequence[Outcome]:
        outcomes = await verify(escalations)
        outputs = (output for each in outcomes if not isinstance(each, BadRecord) for output in each)
        if any(isinstance(output, LabelEvent) and output.reason == "over_budget" for output in outputs):
            raise Refusal("max_calls_per_hour is used up, so the other letters stay open; retry them later")
        return outcomes

    return checked


def _position(of: DeadLetter | ConsumerRecord) -> Position:
    return Position(of.topic, of.partition, of.offset)


def _retried(letter: DeadLetter, result: Processed) -> RetriedLetter:
    if isinstance(failure := result.outcome, BadRecord):
        return RetriedLetter(
            **vars(letter) | {"cause": failure.cause, "detail": str(failure)}, outcome="failed"
        )
    return RetriedLetter(**vars(letter), outcome="passed")
