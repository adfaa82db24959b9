"""How posts, events and dead letters are written as Kafka records."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from aiokafka import ConsumerRecord
from pydantic import BaseModel, ValidationError

from streams.core.erasure import Erasure
from streams.core.events import Escalation, LabelEvent
from streams.core.failures import BadRecord, describe
from streams.core.post import IncomingPost, Limits, Post, Skipped, Source
from streams.intake.format import NATIVE, SENT, InputFormat
from streams.intake.posts import parse_post, parse_tombstone
from streams.kafka.admin.topics import Topics
from streams.stages.stage import Output

PostReader = Callable[[ConsumerRecord], IncomingPost | BadRecord | Skipped]

SENT_HEADER = ("factstream-format", b"native")
"""Marks a post that `send` wrote, which is native whatever format the topic's other records have."""

# A broker's default limit is 1 MiB.
MAX_OUTPUT_BYTES = 1_000_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_LAST_MILLISECOND = 253_402_300_799_999
_MAX_KEY_BYTES = 4096


class Message(NamedTuple):
    topic: str
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes]] = ()
    timestamp_ms: int | None = None


def source_of(record: ConsumerRecord) -> Source:
    timestamp = from_milliseconds(record.timestamp)
    return Source(topic=record.topic, partition=record.partition, offset=record.offset, timestamp=timestamp)


def read_post(
    record: ConsumerRecord, limits: Limits, format: InputFormat = NATIVE
) -> IncomingPost | BadRecord | Skipped:
    if record.value is None:
        post: Post | BadRecord | Skipped = parse_tombstone(record.key)
    else:
        post = parse_post(record.value, limits, SENT if SENT_HEADER in record.headers else format)
    return IncomingPost(post, source_of(record)) if isinstance(post, Post) else post


def read_escalation(record: ConsumerRecord) -> Escalation | BadRecord:
    return read_model(Escalation, record)


def read_label(record: ConsumerRecord) -> LabelEvent | BadRecord:
    return read_model(LabelEvent, record)


def read_model[T: BaseModel](model: type[T], record: ConsumerRecord) -> T | BadRecord:
    try:
        return model.model_validate_json(record.value or b"")
    except ValidationError as error:
        place = f"{record.topic} partition {record.partition} offset {record.offset}"
        return BadRecord("invalid", f"{place}: {describe(error)}")


def write_output(output: Output, topics: Topics) -> Message:
    value = output.__pydantic_serializer__.to_json(output)
    if isinstance(output, LabelEvent):
        return Message(topics.labels, output.post_id.encode(), value, (), milliseconds(output.labeled_at))
    # Keyed by content, so that the copies of a post meet at one verify worker.
    return Message(topics.escalations_for(output.event.reason), output.event.content_hash.encode(), value)


def write_erasure(erasure: Erasure, topics: Topics) -> Message:
    return Message(topics.erasures, erasure.key.encode(), erasure.model_dump_json().encode())


def write_dead_letter(
    record: ConsumerRecord, failure: BadRecord, source: Source, topics: Topics, max_bytes: int
) -> Message:
    """`source` is the record of the post, which for an escalation is not `record` itself."""
    original = record.value or b""
    headers = {
        "cause": failure.cause,
        "detail": str(failure)[:1000],
        "topic": record.topic,
        "partition": record.partition,
        "offset": record.offset,
        "source": source.model_dump_json(),
        "truncated": str(len(original) > max_bytes).lower(),
    }
    encoded = [(name, str(value).encode(errors="replace")) for name, value in headers.items()]
    if SENT_HEADER in record.headers:
        encoded.append(SENT_HEADER)
    return Message(
        topics.dead_letters, record.key and record.key[:_MAX_KEY_BYTES], original[:max_bytes], encoded
    )


def milliseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MILLISECOND


def from_milliseconds(timestamp: int) -> datetime:
    """The producer chose the timestamp, and may have written microseconds."""
    return _EPOCH + _MILLISECOND * min(max(timestamp, 0), _LAST_MILLISECOND)
