"""How posts, events and dead letters are written as Kafka records."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from aiokafka import ConsumerRecord
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from streams.core.erasure import Erasure
from streams.core.events import Escalation, LabelEvent
from streams.core.failures import BadRecord, describe
from streams.core.fields import digest
from streams.core.post import AccountDeletion, IncomingPost, Limits, Post, Skipped, Source
from streams.core.sighting import Sighting
from streams.intake.format import NATIVE, SENT, InputFormat
from streams.intake.posts import FORMATS, parse_post, parse_tombstone
from streams.kafka.admin.topics import Topics
from streams.stages.stage import Output

PostReader = Callable[[ConsumerRecord], IncomingPost | BadRecord | Skipped]

_FORMAT = "factstream-format"
"""The header of a record that we wrote, which has this format whatever the topic's other records have."""
_TOO_LARGE = "factstream-too-large"
_FORMATS = {name.encode(): format for name, format in (FORMATS | {SENT.name: SENT}).items()}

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
    headers = dict(record.headers)
    if _TOO_LARGE in headers:
        size = headers[_TOO_LARGE].decode()
        return BadRecord("over_limit", f"a firehose's message of {size} bytes was too large for this topic")
    if record.value is None:
        post: Post | BadRecord | Skipped = parse_tombstone(record.key)
    else:
        post = parse_post(record.value, limits, _FORMATS.get(headers.get(_FORMAT, b""), format))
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


def write_post(post: Post | AccountDeletion, topics: Topics) -> Message:
    if isinstance(post, AccountDeletion):
        key, value = post.author, to_json({"op": "delete_account", "author": post.author})
    else:
        key, value = post.id, post.__pydantic_serializer__.to_json(post, exclude_defaults=True)
    return Message(topics.posts, key.encode(), value, [(_FORMAT, b"native")])


def write_unread(message: bytes, id: str | None, format: InputFormat, topics: Topics) -> Message:
    """A compacted topic takes no record without a key."""
    key = (id or digest(message)).encode(errors="replace")[:_MAX_KEY_BYTES]
    return Message(topics.posts, key, message, [(_FORMAT, format.name.encode())])


def write_too_large(record: Message) -> Message:
    """Stands for a record that the posts topic cannot take, and is read as a dead letter."""
    return Message(record.topic, record.key, b"{}", [(_TOO_LARGE, b"%d" % len(record.value or b""))])


def write_output(output: Output, topics: Topics) -> Message:
    value = output.__pydantic_serializer__.to_json(output)
    if isinstance(output, LabelEvent):
        return Message(topics.labels, output.post_id.encode(), value, (), milliseconds(output.labeled_at))
    if isinstance(output, Sighting):
        return Message(topics.sightings, None, value)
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
    encoded += [(name, value) for name, value in record.headers if name in {_FORMAT, _TOO_LARGE}]
    return Message(
        topics.dead_letters, record.key and record.key[:_MAX_KEY_BYTES], original[:max_bytes], encoded
    )


def milliseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MILLISECOND


def from_milliseconds(timestamp: int) -> datetime:
    """The producer chose the timestamp, and may have written microseconds."""
    return _EPOCH + _MILLISECOND * min(max(timestamp, 0), _LAST_MILLISECOND)
