"""How the queue and the moderators' decisions are written as Kafka records, and read back."""

from aiokafka import ConsumerRecord
from pydantic import ValidationError

from streams.core.erasure import Erasure
from streams.core.events import EARLIEST
from streams.core.failures import BadRecord
from streams.core.post import Skipped
from streams.database.events import StoredEvent
from streams.kafka.admin.topics import Topics
from streams.kafka.reading.dead_letters import DeadLetter, read_letter
from streams.kafka.records import Message, PostReader, read_label, read_model, source_of
from streams.queue.decision import ModeratorDecision
from streams.queue.items import QueueChange, QueueItem, Removal

QueueInput = StoredEvent | ModeratorDecision | DeadLetter | Erasure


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


def write_decision(decision: ModeratorDecision, topics: Topics) -> Message:
    key = decision.post_id or decision.claim_id or ""
    return Message(topics.decisions, key.encode(), decision.model_dump_json(exclude_none=True).encode())


def read_decision(record: ConsumerRecord) -> ModeratorDecision | BadRecord:
    decision = read_model(ModeratorDecision, record)
    if isinstance(decision, BadRecord):
        return decision
    # No decision was made after it was written, whatever the review tool's clock or time zone says.
    written = source_of(record).timestamp
    if "decided_at" in decision.model_fields_set and EARLIEST < decision.decided_at <= written:
        return decision
    return decision.model_copy(update={"decided_at": written})


def read_queue_input(
    record: ConsumerRecord, topics: Topics, read_post: PostReader
) -> QueueInput | BadRecord | Skipped:
    if record.topic == topics.labels:
        event = read_label(record)
        return event if isinstance(event, BadRecord) else StoredEvent(event, record.value)
    if record.topic == topics.dead_letters:
        # As a dead letter, one that cannot be read or stored would only come back here.
        letter = read_letter(record, read_post, retried=False)
        return Skipped("other") if isinstance(letter, BadRecord) or letter.topic == record.topic else letter
    return read_model(Erasure, record) if record.topic == topics.erasures else read_decision(record)
