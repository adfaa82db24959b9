"""Keeps the queue topic in step with the database. One worker does this, so each post's changes are in order.

The database notes what the topic has. A new publisher first reads the records that were written since that
was last noted, so no change is lost or repeated: after a crash, a restore or an upgrade alike.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import batched

import structlog
from sqlalchemy import Connection, bindparam, delete, func, or_, select, update

from streams import metrics
from streams.core.failures import Outage
from streams.core.fields import key_of
from streams.core.liveness import watch_for_stall
from streams.database.connection import AnyRow, Database
from streams.database.events import StoredEvent
from streams.database.installation import (
    Positions,
    read_installation,
    read_positions,
    save_positions,
    update_installation,
)
from streams.database.tables import installation, posts
from streams.kafka.cluster import Cluster
from streams.kafka.reading.ranges import read_ranges, retained_by_topic, retained_offsets
from streams.kafka.transaction import commit, fencing_producer
from streams.queue.items import QueueChange, QueueItem
from streams.queue.maintenance import MEASURED, Retention, maintain, measure
from streams.queue.records import read_change, write_change
from streams.queue.stage import store_events
from streams.queue.state_store import POSTS_AT_ONCE, lock_queue
from streams.stages.retry import retry_on_outage

_CHANGES_AT_ONCE = 2000
_IDLE_SECONDS, _MAINTAIN_SECONDS = 0.1, 2

log = structlog.get_logger()


def is_news(mark: str | None, published: str | None) -> bool:
    """Whether receivers need a change, given the last one that they had."""
    if not mark or mark == published:
        return False
    kind, last = mark.split()[0], published and published.split()[0]
    return bool({kind, last} & {"item", "decided"} or (last and kind in {"deleted", "erased"}))


@dataclass
class Publisher:
    cluster: Cluster
    database: Database
    retention: Retention
    _number: int = 0

    async def run(self) -> None:
        """Runs until cancelled."""
        try:
            await retry_on_outage(self._run_as_owner)
        finally:
            metrics.QUEUE_ITEMS.clear()
            for gauge in MEASURED:
                gauge.set(0)

    async def _run_as_owner(self) -> None:
        cluster, group = self.cluster, self.cluster.topics.group_of("queue")
        await cluster.create_topics()
        async with fencing_producer(cluster, group) as producer, cluster.consumer() as consumer:
            self._number = await self.database.write(_take_over)
            await self._catch_up()
            log.info("the queue is up to date")
            partitions, maintained = await cluster.partitions(cluster.topics.queue), 0.0
            while True:
                with watch_for_stall():
                    if time.monotonic() - maintained > _MAINTAIN_SECONDS:
                        await self.database.write(maintain, self.retention)
                        await self.database.read(measure)
                        maintained = time.monotonic()
                    if not (changed := await self.database.read(_changed)):
                        await asyncio.sleep(_IDLE_SECONDS)
                        continue
                    news = [row for row in changed if is_news(row.mark, row.published)]
                    messages = [
                        write_change(QueueChange.model_validate_json(r.entry), cluster.topics) for r in news
                    ]
                    if messages and (refused := await commit(cluster, producer, messages, group, {})):
                        raise Outage(
                            "Kafka",
                            f"raise the max.message.bytes of {refused.topic} to that of the labels topic",
                        )
                    kept = await retained_offsets(cluster, consumer, partitions)
                    ends = {(p.topic, p.partition): span.stop for p, span in kept.items()}
                    await self.database.write(self._note_sent, changed, {r.post: r.mark for r in news}, ends)

    async def _catch_up(self) -> None:
        """While old records are read again, items come and go that receivers have long heard of."""
        cluster, topics = self.cluster, self.cluster.topics
        noted, written = (
            await self.database.read(read_positions),
            await retained_by_topic(cluster, topics.queue),
        )
        is_new = not noted.keys() & written.keys() or any(
            noted.get(key, 0) > span.stop for key, span in written.items()
        )
        inputs = await retained_by_topic(cluster, *topics.inputs_of("queue"))
        if is_new:
            due = {key: span.stop for key, span in inputs.items() if span}
        else:
            due = await cluster.committed(topics.group_of("queue"), list(inputs))
        while not await self.database.read(_has_reached, due):  # noqa: ASYNC110
            await asyncio.sleep(_IDLE_SECONDS)

        if is_new:
            await self.database.write(self._note_empty_topic)
        unknown: dict[bytes, QueueChange] = {}
        spans = {key: range(0 if is_new else noted.get(key, 0), span.stop) for key, span in written.items()}
        async for records in read_ranges(cluster, spans):
            changes = {
                key_of(c.entry.post_id): c for c in map(read_change, records) if isinstance(c, QueueChange)
            }
            known = await self.database.write(self._note_read, changes)
            for key, change in changes.items():
                unknown.pop(key, None)
                if key not in known and isinstance(change.entry, QueueItem):
                    unknown[key] = change
        for some in batched(unknown.items(), POSTS_AT_ONCE):
            await self.database.write(self._keep_items, dict(some))
        await self.database.write(
            self._note_caught_up, {key: span.stop for key, span in written.items()}, is_new
        )

    def _lock(self, connection: Connection) -> None:
        lock_queue(connection)
        if read_installation(connection).publisher != self._number:
            raise Outage("Kafka", "another worker has begun to publish the queue")

    def _note_sent(
        self, connection: Connection, seen: Sequence[AnyRow], sent: Mapping[bytes, str], ends: Positions
    ) -> None:
        """A post that has changed again meanwhile stays due."""
        self._lock(connection)
        query = select(posts.c.post, posts.c.mark).where(posts.c.post.in_([row.post for row in seen]))
        marks = dict(connection.execute(query).all())
        done = {row.post: row.mark for row in seen if row.post in marks and marks[row.post] == row.mark}
        _set_published(connection, sent)
        connection.execute(update(posts).where(posts.c.post.in_(done.keys())).values(changed_at=None))
        erased = [post for post, mark in done.items() if mark and mark.startswith("erased")]
        connection.execute(delete(posts).where(posts.c.post.in_(erased)))
        save_positions(connection, ends)

    def _note_empty_topic(self, connection: Connection) -> None:
        self._lock(connection)
        unsent = update(posts).where(posts.c.published.startswith("item"))
        connection.execute(unsent.values(published=None, changed_at=datetime.now(UTC)))

    def _note_read(self, connection: Connection, changes: Mapping[bytes, QueueChange]) -> set[bytes]:
        """Gives those of the posts whose events the database has."""
        self._lock(connection)
        known, now = set[bytes](), datetime.now(UTC)
        _set_published(connection, {key: change.mark for key, change in changes.items()})
        for keys in batched(changes, _CHANGES_AT_ONCE):
            marking = update(posts).where(posts.c.post.in_(keys)).values(changed_at=now)
            known |= {
                row.post
                for row in connection.execute(marking.returning(posts.c.post, posts.c.mark))
                if row.mark
            }
        return known

    def _keep_items(self, connection: Connection, changes: Mapping[bytes, QueueChange]) -> None:
        """An item stays although the labels topic has dropped its event."""
        stored = [
            StoredEvent.of(c.entry.as_event()) for c in changes.values() if isinstance(c.entry, QueueItem)
        ]
        store_events(connection, stored, [each.as_row() for each in stored], self.retention.items)
        self._note_read(connection, changes)

    def _note_caught_up(self, connection: Connection, ends: Positions, is_new: bool) -> None:
        """After an upgrade, receivers are told of no decision that the first release had dealt with."""
        self._lock(connection)
        if is_new and (upgraded_at := read_installation(connection).upgraded_at):
            is_told = or_(posts.c.published.is_(None), ~posts.c.published.startswith("item"))
            is_old = func.coalesce(posts.c.decided_at, posts.c.labeled_at) < upgraded_at
            is_removal = [~posts.c.mark.startswith(kind) for kind in ("item", "deleted", "erased")]
            connection.execute(
                update(posts).where(is_told, is_old, *is_removal).values(published=posts.c.mark)
            )
        save_positions(connection, ends)


def _take_over(connection: Connection) -> int:
    lock_queue(connection)
    update_installation(connection, publisher=installation.c.publisher + 1)
    return int(read_installation(connection).publisher)


def _has_reached(connection: Connection, due: Positions) -> bool:
    read = defaultdict(int, read_positions(connection))
    return all(read[key] >= offset for key, offset in due.items())


def _changed(connection: Connection) -> Sequence[AnyRow]:
    query = select(posts.c.post, posts.c.entry, posts.c.mark, posts.c.published).where(
        posts.c.changed_at.is_not(None)
    )
    return connection.execute(query.order_by(posts.c.changed_at).limit(_CHANGES_AT_ONCE)).all()


def _set_published(connection: Connection, marks: Mapping[bytes, str]) -> None:
    if marks:
        setting = update(posts).where(posts.c.post == bindparam("key")).values(published=bindparam("sent"))
        connection.execute(setting, [{"key": key, "sent": mark} for key, mark in marks.items()])
