"""Label events in the database."""

import zlib
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Iterable
from datetime import datetime
from typing import Any, NamedTuple, Self

from sqlalchemy import ColumnElement, Connection, select, tuple_

from streams.core.events import LabelEvent, author_of
from streams.core.fields import key_of
from streams.database.connection import Database
from streams.database.tables import events, posts

# An event is too short to compress by itself, so it is compressed as if it followed this text. Stored events
# cannot be read without it: to change it, add a second format.
_FORMAT = b"\x01"
_DICTIONARY = (
    b'"matches":[{"id":"review-","url":"https://www.","publisher":"","rating":"False","score":0.,"claim":"",'
    b'"via":"text","trusted":true,"stance":"spreads"}],"verdict":{"claim":"","strategy":"torag","reasoner":"",'
    b'"explanation":"","steps":[{"question":"","answer":"","citations":[{"document_id":"","title":"",'
    b'"quote":""}],"dropped":[]}],"prompts":null,"image_context":null},"post":{"text":"","attached_text":"",'
    b'"image_texts":[],"images":[],"url":null,"visibility":"public"}"verify""unverified""escalated""unscored"'
    b'"author":null,"revision":null,"language":null,"evidence":null,"similarity":null,"weights":null,'
    b'{"schema_version":1,"event_id":"","post_id":"at://did:plc:/app.bsky.feed.post/3","author":"did:plc:",'
    b'"content_hash":"","stage":"screen","label":"low_risk","risk":0.,"threshold":0.99,"reason":null,'
    b'"cause":null,"model":"","evidence":"","labeled_at":"2027-01-01T00:00:00.000000Z","source":{"topic":'
    b'"factstream.posts","partition":0,"offset":1,"timestamp":"2027-01-01T00:00:00.000000Z"},"revision":'
    b'"bafyrei","language":"en","similarity":0.,"weights":{"text":0.5,"image":0.5,"fused":0.5},'
    b'"skipped_images":[],"matches":[],"verdict":null,"rationale":null,"post":null}'
)
_compressor = zlib.compressobj(wbits=-12, memLevel=4, zdict=_DICTIONARY)
_NAME_CHARACTERS = 64
_PAGE = 5000


class StoredEvent(NamedTuple):
    event: LabelEvent
    record: bytes
    """The bytes that it was read from."""

    @classmethod
    def of(cls, event: LabelEvent) -> Self:
        return cls(event, event.model_dump_json().encode())

    @classmethod
    def unpack(cls, body: bytes) -> Self:
        record = zlib.decompressobj(wbits=-12, zdict=_DICTIONARY).decompress(body[len(_FORMAT) :])
        return cls(LabelEvent.model_validate_json(record), record)

    def as_row(self) -> dict[str, Any]:
        event, compressor = self.event, _compressor.copy()
        author = author_of(event)
        return {
            "post": key_of(event.post_id),
            "id": row_id(event),
            "author": _as_number(key_of(author)) if author else None,
            "body": _FORMAT + compressor.compress(self.record) + compressor.flush(),
            **counted_as(event)._asdict(),
        }


class CountedAs(NamedTuple):
    """What reports count an event by. An empty name stands for none."""

    labeled_at: datetime
    label: str
    reason: str
    language: str


def counted_as(event: LabelEvent) -> CountedAs:
    return CountedAs(event.labeled_at, event.label, _as_name(event.reason), _as_name(event.language))


def row_id(event: LabelEvent) -> int:
    """A record that is labelled again gives a second event with the same `event_id`."""
    return _as_number(key_of(f"{event.event_id} {event.labeled_at.timestamp()}"))


def events_of(connection: Connection, keys: Collection[bytes]) -> dict[bytes, list[LabelEvent]]:
    """Each post's events, in no order."""
    found = defaultdict[bytes, list[LabelEvent]](list)
    query = select(events.c.post, events.c.body).where(events.c.post.in_(keys))
    for key, body in connection.execute(query):
        found[key].append(StoredEvent.unpack(body).event)
    return found


def events_by(connection: Connection, author: bytes) -> Iterable[LabelEvent]:
    """The events that name the author with this key."""
    bodies = connection.scalars(select(events.c.body).where(events.c.author == _as_number(author)))
    found = (StoredEvent.unpack(body).event for body in bodies)
    return (event for event in found if key_of(author_of(event) or "") == author)


def is_standing() -> ColumnElement[bool]:
    """Whether an event is the one that stands for its post."""
    return ~select(posts).where(posts.c.post == events.c.post, posts.c.event != events.c.id).exists()


def is_undecided() -> ColumnElement[bool]:
    """Whether no decision covers an event's post."""
    return ~select(posts).where(posts.c.post == events.c.post, posts.c.decision.is_not(None)).exists()


async def read_events(
    database: Database, *conditions: ColumnElement[bool], newest_first: bool = False
) -> AsyncIterator[list[StoredEvent]]:
    """By time, in pages. Each page is a transaction of its own, so a slow reader holds nothing up."""
    order = events.c.labeled_at, events.c.post, events.c.id
    first = select(events.c.body, *order).where(*conditions).limit(_PAGE)
    query = first = first.order_by(*(column.desc() if newest_first else column for column in order))
    while rows := await database.read(lambda connection, page: connection.execute(page).all(), query):
        yield [StoredEvent.unpack(row.body) for row in rows]
        place, (_, *last) = tuple_(*order), rows[-1]
        query = (
            first.where(order[0] <= last[0], place < tuple(last))
            if newest_first
            else first.where(order[0] >= last[0], place > tuple(last))
        )


def _as_number(key: bytes) -> int:
    return int.from_bytes(key[:8], signed=True)


def _as_name(text: str | None) -> str:
    return text[:_NAME_CHARACTERS].replace("\0", "") if text else ""
