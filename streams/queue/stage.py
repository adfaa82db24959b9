"""The queue worker's stage: it stores each record, and what follows from it. A repeat changes nothing."""

import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, cast

import structlog
from sqlalchemy import Connection, func, select

from streams import metrics
from streams.core.erasure import Erasure
from streams.core.events import LabelEvent
from streams.core.fields import digest, key_of
from streams.core.post import Content
from streams.database import tables
from streams.database.connection import Database, insert_new
from streams.database.erasures import Erased
from streams.database.events import CountedAs, StoredEvent, events_by
from streams.kafka.reading.dead_letters import DeadLetter
from streams.queue.claim_store import decide_claim
from streams.queue.counts import recount
from streams.queue.decision import ModeratorDecision
from streams.queue.erasure import apply_erasure, erase_posts
from streams.queue.letters import letter_row, without_erased
from streams.queue.post_state import PostState
from streams.queue.records import QueueInput
from streams.queue.state_store import load_states, lock_queue, update_claims, update_examples, update_posts
from streams.stages.stage import Outcome

OVERTURNING = {"refuted": "real", "supported": "fake"}
"""The decision that goes against each verdict."""

log = structlog.get_logger()


class Canary:
    """Stores a made-up post and a decision on it, and keeps neither. See `PoisonIsolator`."""


@dataclass(frozen=True)
class Store:
    """Its only outputs are the `retracted` events of the posts of a deleted account."""

    database: Database
    lifetime: timedelta

    async def __call__(self, batch: Sequence[QueueInput | Canary]) -> Sequence[Outcome]:
        """A batch comes from one topic, so its records are of one kind."""
        records = cast(Sequence[Any], batch)
        match batch[0]:
            case StoredEvent():
                rows = [stored.as_row() for stored in records]
                return await self.database.write(store_events, records, rows, self.lifetime)
            case Erasure():
                return [await self.database.write(self._store_erasure, erasure) for erasure in records]
            case ModeratorDecision():
                for decision, state in await self.database.write(self._store_decisions, records):
                    _count(decision, state)
            case DeadLetter():
                await self.database.write(self._store_letters, records)
            case Canary():
                await self.database.write(self._try_canary)
        return [()] * len(batch)

    def _try_canary(self, connection: Connection) -> None:
        id = uuid.uuid4().hex
        stored = StoredEvent.of(
            LabelEvent(event_id=id, post_id=id, content_hash=id, stage="verify", label="unverified")
        )
        with connection.begin_nested() as savepoint:
            store_events(connection, [stored], [stored.as_row()], self.lifetime)
            self._store_decisions(connection, [ModeratorDecision(post_id=id, label="real")])
            savepoint.rollback()

    def _store_decisions(
        self, connection: Connection, made: Sequence[ModeratorDecision]
    ) -> list[tuple[ModeratorDecision, PostState | None]]:
        """Gives the new ones, each with its post's state."""
        lock_queue(connection)
        keys = {d.post_id: key_of(d.post_id) for d in made if d.post_id}
        erased = Erased.load(connection, keys.values())
        by_id = {d.id: d for d in made if not erased.covers(d.post_id, None, d.decided_at)}
        rows = [
            {"id": id, "post": keys.get(d.post_id or ""), "body": d.model_dump_json(exclude={"images"})}
            | d.model_dump(include={"claim_id", "decided_at"})
            for id, d in by_id.items()
        ]
        new = [by_id[row.id] for row in insert_new(connection, tables.decisions, rows)]
        claims = {d.claim_id for d in new if d.claim_id and decide_claim(connection, d, d.claim_id)}
        update_claims(connection, claims, self.lifetime)
        update_examples(connection, claims, self.lifetime)
        update_posts(connection, posts := {keys[d.post_id] for d in new if d.post_id}, self.lifetime)
        states = load_states(connection, posts)
        return [(d, states[keys[d.post_id]] if d.post_id else None) for d in new]

    def _store_letters(self, connection: Connection, letters: Sequence[DeadLetter]) -> None:
        lock_queue(connection)
        insert_new(
            connection, tables.dead_letters, list(map(letter_row, without_erased(connection, letters)))
        )

    def _store_erasure(self, connection: Connection, erasure: Erasure) -> Outcome:
        if erasure.kind != "account":
            apply_erasure(connection, erasure, self.lifetime)
            return ()
        lock_queue(connection)
        key = bytes.fromhex(erasure.key)
        insert_new(connection, tables.erasures, [{"key": key, "kind": erasure.kind, "at": erasure.at}])
        return _retractions(connection, (e for e in events_by(connection, key) if e.seen_at <= erasure.at))


def store_events(
    connection: Connection, batch: Sequence[StoredEvent], rows: Sequence[dict[str, Any]], lifetime: timedelta
) -> list[Outcome]:
    """`rows` are the events' own. They go in before the lock is taken, so replicas do that together."""
    events, posts = tables.events, tables.posts
    inserted = set(map(tuple, insert_new(connection, events, rows)))
    new = {
        key: (s.event, row)
        for s, row in zip(batch, rows, strict=True)
        if (key := (row["post"], row["id"])) in inserted
    }
    keys = {post for post, _ in new}

    lock_queue(connection)
    with_row = set(connection.scalars(select(posts.c.post).where(posts.c.post.in_(keys))))
    counted = (row for _, row in new.values() if row["post"] not in with_row)
    recount(connection, [CountedAs._make(map(row.get, CountedAs._fields)) for row in counted], [])
    repeated = select(events.c.post).where(events.c.post.in_(keys)).group_by(events.c.post)
    checked = (
        post for (post, _), (e, _) in new.items() if e.stage == "verify" or e.matches or e.awaits_images
    )
    update_posts(
        connection, [*with_row, *checked, *connection.scalars(repeated.having(func.count() > 1))], lifetime
    )

    erased = Erased.concerning(connection, (stored.event for stored in batch))
    erase_posts(
        connection, (post for (post, _), (event, _) in new.items() if erased.covers_event(event)), lifetime
    )
    return [
        _retractions(connection, [event])
        if event.stage == "screen" and erased.is_of_deleted_account(event)
        else ()
        for event, _ in batch
    ]


def _retractions(connection: Connection, events: Iterable[LabelEvent]) -> list[LabelEvent]:
    """One for each of their posts that is on record and not yet deleted."""
    table, retractions = tables.events, []
    for post_id, author in {event.post_id: event.author for event in events}.items():
        labels = set(connection.scalars(select(table.c.label).where(table.c.post == key_of(post_id))))
        if labels and "retracted" not in labels:
            retractions.append(
                LabelEvent(
                    event_id=digest("account deleted", post_id),
                    post_id=post_id,
                    author=author,
                    content_hash=Content().hash,
                    stage="screen",
                    label="retracted",
                    reason="account_deleted",
                )
            )
    return retractions


def _count(decision: ModeratorDecision, state: PostState | None) -> None:
    """Moderators who agree about a version count once."""
    label = decision.label or "undo"
    if not state:
        metrics.DECISIONS.labels("claim", label).inc()
    elif not ((current := state.current) and any(map(decision.covers, state.versions[-1]))):
        metrics.DECISIONS.labels("none", label).inc()
        log.warning("a decision does not cover the post as it now is", decision=decision.id)
    elif not any(d.label == label and d.rank < decision.rank and d.covers(current) for d in state.decisions):
        metrics.DECISIONS.labels(current.label, label).inc()
        if OVERTURNING.get(current.label) == label:
            metrics.VERDICTS_OVERTURNED.labels(current.label).inc()
