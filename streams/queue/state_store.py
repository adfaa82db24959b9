"""Posts' states in the database. Whatever changes one works it out again, whole, and stores what follows."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import batched
from typing import Any

from sqlalchemy import Connection, delete, select, update

from streams.core.events import LabelEvent
from streams.core.fields import digest
from streams.database import tables
from streams.database.connection import AnyRow, insert_new, lock, upsert
from streams.database.events import CountedAs, StoredEvent, counted_as, events_of, row_id
from streams.database.installation import read_installation
from streams.database.tables import claim_matches, decisions, items, posts
from streams.queue.claim_store import (
    assign_claims,
    decided_among,
    drop_wording,
    forget_words,
    load_claims,
    posts_of,
)
from streams.queue.counts import recount
from streams.queue.decision import ModeratorDecision
from streams.queue.items import QUEUED, QueueChange, QueueItem, is_urgent
from streams.queue.post_state import PostState
from streams.queue.redaction import redacted
from streams.queue.retries import schedule
from streams.queue.trends import fill_examples, remove_from_trends, trends_of
from streams.queue.versions import in_order

Events = Mapping[bytes, Sequence[LabelEvent]]

POSTS_AT_ONCE = 500


def lock_queue(connection: Connection) -> None:
    """Taken before any change of a state, a claim or an erasure, so that each sees all earlier ones."""
    lock(connection, "queue")


def post_rows(connection: Connection, keys: Collection[bytes]) -> dict[bytes, AnyRow]:
    return {row.post: row for row in connection.execute(select(posts).where(posts.c.post.in_(keys)))}


def counted_now(rows: Mapping[bytes, AnyRow], events: Events) -> list[CountedAs]:
    """Until a post has a row, each of its events is counted."""
    by_row = [
        CountedAs(row.labeled_at, row.label, row.reason, row.language) for row in rows.values() if row.label
    ]
    return by_row + [counted_as(event) for key, its in events.items() if key not in rows for event in its]


def load_states(connection: Connection, keys: Collection[bytes]) -> dict[bytes, PostState]:
    states, rows = _without_claims(connection, keys, events_of(connection, keys)), post_rows(connection, keys)
    claims = load_claims(connection, {row.claim_id for row in rows.values() if row.claim_id})
    return states | {key: replace(states[key], claim=claims.get(row.claim_id)) for key, row in rows.items()}


def each_state(connection: Connection, keys: Iterable[bytes]) -> Iterator[tuple[bytes, PostState]]:
    """The same, for any number of posts."""
    for some in batched(keys, POSTS_AT_ONCE):
        yield from load_states(connection, some).items()


def update_posts(connection: Connection, keys: Iterable[bytes], lifetime: timedelta) -> None:
    """`lifetime` is how long a new item stays in the queue."""
    for some in batched(sorted(set(keys)), POSTS_AT_ONCE):
        _update(connection, some, lifetime)


def update_claims(connection: Connection, ids: Iterable[str], lifetime: timedelta) -> None:
    update_posts(connection, (key for id in ids for key in posts_of(connection, id)), lifetime)


def leave_trends(connection: Connection, keys: Collection[bytes], lifetime: timedelta) -> None:
    """An example is replaced, or its claim would leave the queue. So is an undecided wording of its own."""
    for trend in (trends := remove_from_trends(connection, keys)):
        drop_wording(connection, trend, keys)
    update_examples(connection, trends, lifetime)


def update_examples(connection: Connection, trends: set[str], lifetime: timedelta) -> None:
    """While a claim is decided, no new example is shown to anyone, or words it."""
    for trend in trends - decided_among(connection, trends):
        update_posts(connection, fill_examples(connection, trend), lifetime)


def change_columns(change: QueueChange | None) -> dict[str, Any]:
    return {"entry": change and change.model_dump_json(), "mark": change and change.mark}


def _update(connection: Connection, keys: Sequence[bytes], lifetime: timedelta) -> None:
    now, events, rows = datetime.now(UTC), events_of(connection, keys), post_rows(connection, keys)
    states = _with_claims(connection, _without_claims(connection, keys, events), rows)
    redactions = _redact(connection, states, events)
    states |= {key: replace(states[key], events=in_order(its)) for key, its in redactions.items()}
    _note_matches(connection, states)
    schedule(connection, states, now - lifetime)

    lifetimes = _remove_items(connection, rows)
    changes = {key: state.change(now, lifetimes.get(key, lifetime)) for key, state in states.items()}
    new_rows = [
        _row(key, state, changes[key], rows.get(key), key in redactions, now)
        | {"recheck": _recheck_mark(state, now - lifetime)}
        for key, state in states.items()
    ]
    upsert(connection, posts, new_rows)
    queued = ((key, c.entry) for key, c in changes.items() if c and isinstance(c.entry, QueueItem))
    insert_new(connection, items, [_item_row(*each) for each in queued])
    recount(
        connection, [counted_as(s.current) for s in states.values() if s.current], counted_now(rows, events)
    )

    if wordless := [key for key, its in redactions.items() if not any(event.verdict for event in its)]:
        connection.execute(delete(tables.findings).where(tables.findings.c.post.in_(wordless)))
        update_claims(connection, forget_words(connection, wordless), lifetime)
    leave_trends(connection, [key for key, state in states.items() if state.has_left_trend], lifetime)


def _without_claims(
    connection: Connection, keys: Collection[bytes], events: Events
) -> dict[bytes, PostState]:
    made = defaultdict[bytes, list[ModeratorDecision]](list)
    for row in connection.execute(select(decisions).where(decisions.c.post.in_(keys))):
        made[row.post].append(ModeratorDecision.model_validate_json(row.body))
    matched = load_claims(connection, {id for its in events.values() for id in _matched_ids(its)})
    trends = trends_of(connection, keys)
    return {
        key: PostState(
            in_order(events.get(key, ())),
            sorted(made[key], key=lambda d: d.rank),
            matched,
            None,
            trends.get(key),
        )
        for key in keys
    }


def _with_claims(
    connection: Connection, states: Mapping[bytes, PostState], rows: Mapping[bytes, AnyRow]
) -> dict[bytes, PostState]:
    """A post that has lost its words stays with the claim that it had."""
    checked = {key: event for key, state in states.items() if (event := state.checked)}
    wordless = {key for key, event in checked.items() if states[key].is_deleted and not event.verdict}
    trends = {key: state.trend for key, state in states.items() if state.trend}
    claims = assign_claims(connection, {key: e for key, e in checked.items() if key not in wordless}, trends)
    kept = {key: rows[key].claim_id for key in wordless if key in rows and rows[key].claim_id}
    earlier = load_claims(connection, set(kept.values()))
    return {
        key: replace(s, claim=claims.get(key) or earlier.get(kept.get(key, ""))) for key, s in states.items()
    }


def _redact(connection: Connection, states: Mapping[bytes, PostState], events: Events) -> Events:
    """Rewrites the events that must lose words, and gives all the events of those posts."""
    upgraded_at, table, rewritten = read_installation(connection).upgraded_at, tables.events, {}
    for key, its in events.items():
        if (clean := [redacted(event, states[key], upgraded_at) for event in its]) != its:
            rewritten[key] = clean
            for row in (StoredEvent.of(event).as_row() for event in clean if event not in its):
                connection.execute(
                    update(table).where(table.c.post == key, table.c.id == row["id"]).values(body=row["body"])
                )
    return rewritten


def _note_matches(connection: Connection, states: Mapping[bytes, PostState]) -> None:
    rows = [
        {"claim_id": id, "post": key} for key, state in states.items() for id in _matched_ids(state.events)
    ]
    insert_new(connection, claim_matches, rows)


def _remove_items(connection: Connection, rows: Mapping[bytes, AnyRow]) -> dict[bytes, timedelta]:
    """Gives their lifetimes, which they keep whatever the setting now is."""
    queued = [key for key, row in rows.items() if (row.mark or "").startswith("item")]
    removing = delete(items).where(items.c.post.in_(queued)).returning(items)
    return (
        {item.post: item.expires_at - item.labeled_at for item in connection.execute(removing)}
        if queued
        else {}
    )


def _matched_ids(events: Iterable[LabelEvent]) -> set[str]:
    return {match.claim_id for event in events for match in event.matches if match.claim_id}


def _row(
    key: bytes,
    state: PostState,
    change: QueueChange | None,
    old: AnyRow | None,
    is_redacted: bool,
    now: datetime,
) -> dict[str, Any]:
    current, columns = state.current, change_columns(change)
    is_changed = columns["mark"] != (old and old.mark)
    return {
        "post": key,
        "event": row_id(current) if current else 0,
        **(counted_as(current) if current else CountedAs(now, "", "", ""))._asdict(),
        "claim_id": state.claim and state.claim.id,
        **_decision_columns(state),
        **columns,
        "changed_at": now if is_changed else old and old.changed_at,
        "redacted_at": now if is_redacted else old and old.redacted_at,
    }


def _recheck_mark(state: PostState, since: datetime) -> str | None:
    """It changes whenever another check is called for."""
    if not (state.latest and state.needs_recheck(since)):
        return None
    claims = [state.claim, *(state.matched.get(id) for id in sorted(_matched_ids(state.events)))]
    return digest(state.latest.event_id, *(str(claim.changed_at) for claim in claims if claim))


def _decision_columns(state: PostState) -> dict[str, Any]:
    """A post that came after its claim was decided was shown to no one, and did not wait."""
    decision = state.decision
    before = [event for event in state.version if decision and event.labeled_at <= decision.decided_at]
    if decision and decision.claim_id:
        before = [e for e in before if e.stage == "verify" and not _matched_ids([e])]
    queued_at = next((event.labeled_at for event in before if event.label in QUEUED), None)
    return {
        "decision": decision and decision.label,
        "decided_at": decision and decision.decided_at,
        "is_inherited": bool(decision and decision.claim_id),
        "judged": before[-1].label if before else None,
        "waited_seconds": (decision.decided_at - queued_at).total_seconds()
        if decision and queued_at
        else None,
    }


def _item_row(key: bytes, item: QueueItem) -> dict[str, Any]:
    return {
        "post": key,
        "post_id": item.post_id,
        "claim_id": item.claim_id or key.hex(),
        "tier": 0 if item.label == "refuted" else 1 if is_urgent(item) else 2,
        "risk": item.risk if item.risk and 0 < item.risk <= 1 else 0,
        "labeled_at": item.labeled_at,
        "expires_at": item.expires_at,
    }
