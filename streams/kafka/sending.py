"""Sends records outside a transaction. For posts, it can wait for their labels."""

import asyncio
import json
from collections import deque
from collections.abc import AsyncIterable, AsyncIterator, Iterable
from typing import Any, cast

from aiokafka import ConsumerRecord, TopicPartition
from aiokafka.errors import MessageSizeTooLargeError

from streams.core.events import LabelEvent
from streams.core.failures import BadRecord, Cause
from streams.core.post import Post, Skipped
from streams.kafka.admin.topics import RECORD_OVERHEAD
from streams.kafka.cluster import Cluster
from streams.kafka.reading.dead_letters import read_letter
from streams.kafka.records import SENT_HEADER, Message, read_label

_UNCONFIRMED_SENDS = 512


async def send_messages(cluster: Cluster, messages: Iterable[Message]) -> None:
    """Returns once the broker has them all."""
    async with cluster.producer() as producer, cluster.with_timeout():
        sends = [await producer.send(m.topic, m.value, m.key, headers=[*m.headers]) for m in messages]
        await asyncio.gather(*sends)


class Sender:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._topics = cluster, cluster.topics
        self._ends: dict[TopicPartition, int] = {}
        self.waiting: dict[tuple[int, int], str] = {}
        """The id of each post that is sent and has not ended, by its partition and offset."""

    async def send(self, posts: AsyncIterable[Post]) -> AsyncIterator[BadRecord]:
        """Produces the posts, keyed by id, and gives those that could not be sent."""
        await self._cluster.create_topics()
        outputs = await self._cluster.partitions(self._topics.labels, self._topics.dead_letters)
        async with self._cluster.consumer() as consumer, self._cluster.with_timeout():
            self._ends = await consumer.end_offsets(outputs)
        limit = self._topics.max_post_bytes
        sends: deque[tuple[str, asyncio.Future[Any]]] = deque()
        async with self._cluster.producer(max_request_size=limit + RECORD_OVERHEAD) as producer:
            async for post in posts:
                value = post.model_dump_json(exclude_defaults=True).encode()
                if len(value) > limit:
                    yield BadRecord("over_limit", f"post {post.id} is over max_record_bytes ({limit})")
                    continue
                async with self._cluster.with_timeout():
                    key = post.id.encode()
                    sent = await producer.send(self._topics.posts, value, key, headers=[SENT_HEADER])
                sends.append((post.id, sent))
                if len(sends) > _UNCONFIRMED_SENDS and (failure := await self._confirm(*sends.popleft())):
                    yield failure
            for send in sends:
                if failure := await self._confirm(*send):
                    yield failure

    async def delete_accounts(self, authors: Iterable[str]) -> None:
        """Call it after `send`: it deletes the posts that were sent before."""
        records = ((author, json.dumps({"op": "delete_account", "author": author})) for author in authors)
        topic = self._topics.posts
        await send_messages(
            self._cluster, (Message(topic, k.encode(), v.encode(), [SENT_HEADER]) for k, v in records)
        )

    async def follow(self) -> AsyncIterator[LabelEvent | BadRecord]:
        """The labels and dead letters of the posts sent, until each has had its last."""
        async with self._cluster.consumer(auto_offset_reset="earliest") as consumer:
            consumer.assign(list(self._ends))
            for partition, offset in self._ends.items():
                consumer.seek(partition, offset)
            while self.waiting:
                if ending := self._outcome_of(await consumer.getone()):
                    yield ending

    async def _confirm(self, post_id: str, send: asyncio.Future[Any]) -> BadRecord | None:
        async with self._cluster.with_timeout():
            try:
                written = await send
            except MessageSizeTooLargeError:
                return BadRecord("over_limit", f"post {post_id} is over the topic's max.message.bytes")
        self.waiting[written.partition, written.offset] = post_id
        return None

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
