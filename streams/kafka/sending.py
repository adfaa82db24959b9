"""Sends records outside a transaction. For posts, it can wait for their labels."""

import asyncio
import itertools
from collections.abc import AsyncIterable, AsyncIterator, Iterable
from contextlib import suppress
from typing import Any, cast

from aiokafka import AIOKafkaProducer, ConsumerRecord, TopicPartition
from aiokafka.errors import MessageSizeTooLargeError

from streams.core.events import LabelEvent
from streams.core.failures import BadRecord, Cause, Report
from streams.core.post import AccountDeletion, Post, Skipped
from streams.kafka.admin.topics import RECORD_OVERHEAD
from streams.kafka.cluster import Cluster
from streams.kafka.reading.dead_letters import read_letter
from streams.kafka.records import Message, read_label, write_post

_UNCONFIRMED_SENDS = 512
_CONFIRM_SECONDS = 0.5


async def send_messages(cluster: Cluster, messages: Iterable[Message]) -> None:
    """Returns once the broker has them all."""
    async with cluster.producer() as producer, cluster.with_timeout():
        sends = [await producer.send(m.topic, m.value, m.key, headers=[*m.headers]) for m in messages]
        await asyncio.gather(*sends)


class Sender:
    """Call `start`, and then `send`. With `wait`, `follow` runs beside `send`, or after it."""

    def __init__(self, cluster: Cluster, report: Report, *, wait: bool) -> None:
        self._cluster, self._topics, self._report, self._wait = cluster, cluster.topics, report, wait
        self._ends: dict[TopicPartition, int] = {}
        self._unconfirmed: list[tuple[str | None, asyncio.Future[Any]]] = []
        """Each send with its post's id. The deletion of an account has none."""
        self._confirming = asyncio.Lock()
        self._has_sent_all = False
        self.posts_sent = self.deletions_sent = 0
        self.waiting: dict[tuple[int, int], str] = {}
        """With `wait`, the id of each post that is sent and has not ended, by its partition and offset."""

    async def start(self) -> None:
        await self._cluster.create_topics()
        if self._wait:
            outputs = await self._cluster.partitions(self._topics.labels, self._topics.dead_letters)
            async with self._cluster.paused_consumer(outputs) as consumer, self._cluster.with_timeout():
                self._ends = await consumer.end_offsets(outputs)

    async def send(self, records: AsyncIterable[Post | AccountDeletion]) -> None:
        """Produces each as it comes, and reports those that could not be sent."""
        largest = self._topics.max_post_bytes + RECORD_OVERHEAD
        async with self._cluster.producer(max_request_size=largest) as producer:
            producing = asyncio.create_task(self._produce_all(producer, records))
            try:
                # A failure must also be noticed while no more records come.
                while not producing.done():
                    await asyncio.wait([producing], timeout=_CONFIRM_SECONDS)
                    await self._confirm()
                await producing
                await self._confirm()
            finally:
                producing.cancel()
                await asyncio.gather(producing, return_exceptions=True)
        self._has_sent_all = True

    async def follow(self) -> AsyncIterator[LabelEvent | BadRecord]:
        """The labels and dead letters of the posts sent, until each has had its last."""
        async with self._cluster.consumer(auto_offset_reset="earliest") as consumer:
            consumer.assign(list(self._ends))
            for partition, offset in self._ends.items():
                consumer.seek(partition, offset)
            while self.waiting or not self._has_sent_all:
                fetched = await consumer.getmany(timeout_ms=100)
                await self._confirm()  # A label may be here before its post is in `waiting`.
                for record in itertools.chain(*fetched.values()):
                    if ending := self._outcome_of(record):
                        yield ending

    async def _produce_all(
        self, producer: AIOKafkaProducer, records: AsyncIterable[Post | AccountDeletion]
    ) -> None:
        kinds: dict[str | None, type] = {}
        """What was lately sent for each author."""
        async for record in records:
            # A deletion covers its author's posts in every partition, up to and with its own millisecond.
            must_be_later = kinds.get(record.author, type(record)) is not type(record)
            if must_be_later or max(len(kinds), len(self._unconfirmed)) >= _UNCONFIRMED_SENDS:
                await self._confirm()
                await asyncio.sleep(0.001)
                kinds.clear()
            kinds[record.author] = type(record)
            await self._produce(producer, record)

    async def _produce(self, producer: AIOKafkaProducer, record: Post | AccountDeletion) -> None:
        post_id, limit = record.id if isinstance(record, Post) else None, self._topics.max_post_bytes
        topic, key, value, headers, _ = write_post(record, self._topics)
        if post_id and len(value or b"") > limit:
            self._report(BadRecord("over_limit", f"post {post_id} is over max_record_bytes ({limit})"))
            return
        async with self._cluster.with_timeout():
            sent = await producer.send(topic, value, key, headers=[*headers])
        self._unconfirmed.append((post_id, sent))

    async def _confirm(self) -> None:
        """Returns once the broker has answered for all that was sent before the call."""
        async with self._confirming:
            sends, self._unconfirmed = self._unconfirmed, []
            for post_id, send in sends:
                if not send.done() or send.exception():
                    async with self._cluster.with_timeout():
                        with suppress(MessageSizeTooLargeError):
                            await send
                self._count(post_id, send)

    def _count(self, post_id: str | None, send: asyncio.Future[Any]) -> None:
        if send.exception():
            detail = f"post {post_id} is over the topic's max.message.bytes; raise it, or use image URLs"
            self._report(BadRecord("over_limit", detail))
        elif post_id is None:
            self.deletions_sent += 1
        else:
            self.posts_sent += 1
            if self._wait:
                self.waiting[send.result().partition, send.result().offset] = post_id

    def _outcome_of(self, record: ConsumerRecord) -> LabelEvent | BadRecord | None:
        is_label = record.topic == self._topics.labels
        # A dead letter's own post need not be read again: `waiting` has its id.
        ending = (
            read_label(record) if is_label else read_letter(record, lambda _: Skipped("other"), retried=False)
        )
        if isinstance(ending, BadRecord) or not ending.source or ending.source.topic != self._topics.posts:
            return None  # Something else wrote it.
        place = ending.source.partition, ending.source.offset
        if place not in self.waiting:
            return None
        if isinstance(ending, LabelEvent):
            if ending.is_last:
                del self.waiting[place]
            return ending
        return BadRecord(
            cast(Cause, ending.cause), f"post {self.waiting.pop(place)} is a dead letter: {ending.detail}"
        )
