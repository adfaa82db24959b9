"""Erases posts from the database. Erasing one twice does no harm."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import batched

from sqlalchemy import Connection, delete, select, union

from streams.core.erasure import Erasure
from streams.core.fields import key_of
from streams.database import tables
from streams.database.connection import AnyRow, insert_new, upsert
from streams.database.events import events_by, events_of
from streams.database.tables import claims, dead_letters, erasures, events, findings, posts
from streams.queue.claim_store import forget_words
from streams.queue.counts import recount
from streams.queue.items import QueueChange, Removal
from streams.queue.state_store import (
    POSTS_AT_ONCE,
    change_columns,
    counted_now,
    leave_trends,
    lock_queue,
    post_rows,
    update_claims,
)

_BY_POST = (
    events,
    posts,
    tables.items,
    tables.decisions,
    tables.claim_matches,
    tables.samples,
    tables.retries,
    dead_letters,
    findings,
)


def apply_erasure(connection: Connection, erasure: Erasure, lifetime: timedelta) -> int:
    """Gives the number of posts that it erased, when it was first applied."""
    lock_queue(connection)
    key = bytes.fromhex(erasure.key)
    row = {"key": key, "kind": erasure.kind, "at": erasure.at}
    if (count := connection.scalar(select(erasures.c.posts).filter_by(**row))) is None:
        keys = [key] if erasure.kind == "post" else _posts_until(connection, key, erasure.at)
        upsert(connection, erasures, [row | {"moderator": erasure.moderator}])
        count = erase_posts(connection, keys, lifetime)
        upsert(connection, erasures, [row | {"posts": count}])
    return int(count)


def erase_posts(connection: Connection, keys: Iterable[bytes], lifetime: timedelta) -> int:
    """Gives the number of them that were on record. Hold the queue's lock."""
    return sum(_erase(connection, some, lifetime) for some in batched(set(keys), POSTS_AT_ONCE))


def _posts_until(connection: Connection, author: bytes, at: datetime) -> set[bytes]:
    letters = select(dead_letters.c.post).where(dead_letters.c.author == author, dead_letters.c.seen_at <= at)
    labelled = {key_of(event.post_id) for event in events_by(connection, author) if event.seen_at <= at}
    # A decided claim outlasts the events of the post that it was worded from.
    has_events = select(events).where(events.c.post == claims.c.post).exists()
    worded = select(claims.c.post).where(claims.c.author == author, ~has_events)
    return labelled | set(filter(None, connection.scalars(union(letters, worded))))


def _erase(connection: Connection, keys: Sequence[bytes], lifetime: timedelta) -> int:
    now, labelled, rows = datetime.now(UTC), events_of(connection, keys), post_rows(connection, keys)
    recount(connection, [], counted_now(rows, labelled))
    found = set(labelled)
    for table in _BY_POST:
        deleted = connection.scalars(delete(table).where(table.c.post.in_(keys)).returning(table.c.post))
        found.update(deleted.all() if table in (tables.decisions, dead_letters) else ())
    noted = connection.scalars(
        select(erasures.c.key).where(erasures.c.kind == "post", erasures.c.key.in_(keys))
    )
    insert_new(
        connection, erasures, [{"key": key, "kind": "post", "at": now} for key in set(keys) - set(noted)]
    )
    insert_new(connection, posts, [_removal_row(row, now) for row in rows.values() if row.entry])
    if reworded := forget_words(connection, keys):
        connection.execute(delete(findings))  # Any of them may quote the fact-check.
        update_claims(connection, reworded, lifetime)
    leave_trends(connection, keys, lifetime)
    return len(found)


def _removal_row(row: AnyRow, now: datetime) -> dict[str, object]:
    """Receivers know a post by its id, so that is kept until the publisher has told them."""
    old = QueueChange.model_validate_json(row.entry)
    removal = Removal.of(old.entry.post_id, "erased", row.post.hex(), now, old.entry.revision)
    change = change_columns(QueueChange(entry=removal, was_urgent=old.was_urgent))
    return {
        "post": row.post,
        "labeled_at": now,
        "is_inherited": False,
        "published": row.published,
        "changed_at": now,
        **change,
    }
