"""Reading the dead letters back. Those before the offsets of the `retry` group have been retried."""

import json
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import datetime

from aiokafka import ConsumerRecord, TopicPartition
from pydantic import ValidationError

from streams.core.failures import BadRecord, describe
from streams.core.fields import Frozen
from streams.core.post import IncomingPost, Source, read_id
from streams.kafka.admin.topics import RETRY
from streams.kafka.cluster import Cluster
from streams.kafka.reading.ranges import read_topic
from streams.kafka.records import PostReader, source_of


class DeadLetter(Frozen):
    """A record that a worker could not handle. `topic`, `partition` and `offset` say where it was."""

    cause: str
    detail: str
    post_id: str | None
    author: str | None = None
    topic: str
    partition: int
    offset: int
    source: Source
    truncated: bool
    failed_at: datetime
    retried: bool

    @property
    def seen_at(self) -> datetime:
        return min(self.source.timestamp, self.failed_at)


async def dead_letters(cluster: Cluster, read_post: PostReader) -> AsyncIterator[DeadLetter | BadRecord]:
    topic = cluster.topics.dead_letters
    if not (partitions := await cluster.partitions(topic)):
        return
    retried: dict[TopicPartition, int] | None = None
    async for records in read_topic(cluster, topic):
        if retried is None:
            retried = await cluster.committed(cluster.topics.group_of(RETRY), partitions)
        for record in records:
            is_retried = record.offset < retried.get(TopicPartition(topic, record.partition), 0)
            yield read_letter(record, read_post, retried=is_retried)


def read_letter(record: ConsumerRecord, read_post: PostReader, *, retried: bool) -> DeadLetter | BadRecord:
    headers = {name: (value or b"").decode(errors="replace") for name, value in record.headers}
    try:
        known = {
            "source": Source.model_validate_json(headers.get("source", "")),
            **dict(zip(("post_id", "author"), _post_and_author(record, read_post), strict=True)),
            "failed_at": source_of(record).timestamp,
            "retried": retried,
        }
        return DeadLetter.model_validate(headers | known)
    except ValidationError as error:
        place = f"{record.topic} partition {record.partition} offset {record.offset}"
        return BadRecord("invalid", f"{place} lacks a dead letter's headers: {describe(error)}")


def _post_and_author(record: ConsumerRecord, read_post: PostReader) -> tuple[str | None, str | None]:
    """As far as a record that may be damaged tells them. Otherwise the post's id is the record's key."""
    with suppress(Exception):  # It may be a dead letter because the reader tripped on it.
        fields = json.loads(record.value or b"")
        match read_post(record), fields:
            case IncomingPost(post), _:
                return post.id, post.author
            case BadRecord(post_id=str(id), author=author), _:
                return id, author
            case (
                (_, {"id": str(id), **rest})
                | (_, {"post_id": str(id), **rest})
                | (_, {"event": {"post_id": str(id), **rest}})
            ):
                return id.encode(errors="replace").decode(), read_id(rest.get("author"))
    return record.key.decode(errors="replace") if record.key else None, None
