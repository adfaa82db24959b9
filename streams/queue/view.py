"""The queue as a view of the labels and the decisions: it folds them in, and writes what that changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import structlog

from streams import metrics
from streams.core.batches import in_batches
from streams.core.events import LabelEvent
from streams.core.failures import BadRecord
from streams.kafka.reading.ranges import Record
from streams.kafka.records import MAX_OUTPUT_BYTES, Message, source_of, write_dead_letter
from streams.queue.decision import ModeratorDecision
from streams.queue.items import QueueChange, QueueItem, Removal
from streams.queue.post_state import PostState
from streams.queue.records import ViewInput, read_view_input, stored_queue, write_change
from streams.queue.store import StateStore
from streams.queue.view_topics import Offsets, ViewTopics

_AT_ONCE = 2000
_LONG_AGO = datetime.min.replace(tzinfo=UTC)
_OVERTURNED = {("refuted", "real"), ("supported", "fake")}


log = structlog.get_logger()


@dataclass(frozen=True)
class Retention:
    items: timedelta
    states: timedelta
    """Longer than a verdict on an old version can be delayed."""


class QueueView:
    """The store is written first, then the topic. After any failure, `take_over` makes them agree again."""

    def __init__(self, topics: ViewTopics, store: StateStore, retention: Retention) -> None:
        self._log, self._store, self._retention = topics, store, retention
        self._topics = topics.cluster.topics

    async def take_over(self) -> None:
        """Brings the store up to date, from nothing if need be, and writes what the queue topic lacks."""
        ends, folded = await self._log.ends(), self._store.offsets()
        if not self._log.committed or any(offset > ends.get(key, -1) for key, offset in folded.items()):
            self._store.clear()  # The topics were deleted and made again.
            folded = {}
        for key, start in (await self._log.starts()).items():
            if (lost := start - self._log.committed.get(key, start)) > 0:
                log.error("retention removed records before they were read", topic=key[0], lost=lost)
                metrics.RECORDS_EXPIRED.labels("queue").inc(lost)
        remembered = await self._log.offsets_at(datetime.now(UTC) - self._retention.states, ends)
        starts = {key: max(offset, folded.get(key, 0)) for key, offset in remembered.items()}
        async for records in self._log.read(starts, ends):
            self._fold([read_view_input(record, self._topics) for record in records], _next_offsets(records))
        self._store.save({}, ends, datetime.now(UTC))
        await self._reconcile()
        await self._commit_start(ends)
        log.info("the queue is up to date")

    async def apply(self, records: Sequence[Record]) -> None:
        committed = self._log.committed
        if not (records := [r for r in records if r.offset >= committed.get((r.topic, r.partition), 0)]):
            return
        read, offsets = [read_view_input(record, self._topics) for record in records], _next_offsets(records)
        states, changes = self._fold(read, offsets)
        failures = [(r, bad) for r, bad in zip(records, read, strict=True) if isinstance(bad, BadRecord)]
        letters = [
            write_dead_letter(record, failure, source_of(record), self._topics, MAX_OUTPUT_BYTES)
            for record, failure in failures
        ]
        await self._log.commit([*changes, *letters], offsets)
        for _, failure in failures:
            metrics.DEAD_LETTERS.labels("queue", failure.cause).inc()
            log.warning("dead letter", cause=failure.cause, detail=str(failure))
        for update in read:
            if isinstance(update, ModeratorDecision):
                _count(update, states[update.post_id])

    async def maintain(self) -> None:
        """Call it every second or so."""
        ends = await self._log.ends()
        await self._skip_markers(ends)
        await self._expire()
        self._measure(ends)

    async def _skip_markers(self, ends: Offsets) -> None:
        """Moves past the markers that end transactions, which Faust never shows, and which look like lag."""
        if behind := {
            key: end for key, end in ends.items() if 0 < end - self._log.committed.get(key, 0) < 100
        }:
            async for records in self._log.read(self._log.committed, behind):
                await self.apply(records)
            await self._log.commit([], behind)

    async def _expire(self) -> None:
        now = datetime.now(UTC)
        while expired := self._store.expired(now, _AT_ONCE):
            self._store.save(expired, {}, now)
            await self._log.commit(self._changes(expired, now), {})
        self._store.delete_older(now - self._retention.states, 10 * _AT_ONCE)

    def _measure(self, ends: Offsets) -> None:
        counts, now = self._store.counts(), datetime.now(UTC).timestamp()
        for label, count in ({"refuted": 0, "unverified": 0} | {label: n for label, n, _ in counts}).items():
            metrics.QUEUE_ITEMS.labels(label).set(count)
        metrics.QUEUE_OLDEST_SECONDS.set(max((now - since for *_, since in counts), default=0))
        for (topic, partition), end in ends.items():
            if topic == self._topics.labels:
                lag = max(end - self._log.committed.get((topic, partition), 0), 0)
                metrics.CONSUMER_LAG.labels("queue", str(partition)).set(lag)

    def _fold(
        self, read: Sequence[ViewInput | BadRecord], offsets: Offsets
    ) -> tuple[dict[str, PostState], list[Message]]:
        """The posts' states, and a message for each queue entry that changed."""
        good, now = [update for update in read if not isinstance(update, BadRecord)], datetime.now(UTC)
        before = self._store.states({update.post_id for update in good})
        after, unknown = dict(before), PostState()
        for update in good:
            state = after.get(update.post_id, unknown)
            after[update.post_id] = (
                state.labelled(update, self._retention.items)
                if isinstance(update, LabelEvent)
                else state.decided(update)
            )
        new = {id: state for id, state in after.items() if id not in before or state != before[id]}
        self._store.save(new, offsets, now)
        changed = {id: s for id, s in new.items() if _entry_changed(id, before.get(id, unknown), s, now)}
        return after, self._changes(changed, now)

    def _changes(self, states: Mapping[str, PostState], now: datetime) -> list[Message]:
        return [
            write_change(QueueChange(entry=entry, was_urgent=state.was_urgent), self._topics)
            for post_id, state in states.items()
            if (entry := state.queue_entry(post_id, now))
        ]

    async def _reconcile(self) -> None:
        written, now = await stored_queue(self._log.cluster), datetime.now(UTC)
        post_ids = sorted({*written, *self._store.queued()})
        for some in in_batches(post_ids, _AT_ONCE):
            states, messages = self._store.states(some), []
            for post_id in some:
                state, item = states.get(post_id, PostState()), written.get(post_id)
                if item == _item(state, post_id, now):
                    continue
                entry = state.queue_entry(post_id, now)
                if item and not entry:  # Its events are forgotten.
                    entry = Removal.of(post_id, "expired", item.event_id, now, item.revision)
                assert entry
                was_urgent = state.was_urgent or bool(item and item.is_urgent)
                messages.append(write_change(QueueChange(entry=entry, was_urgent=was_urgent), self._topics))
            self._store.save({id: s for id, s in states.items() if not _item(s, id, now)}, {}, now)
            if messages:
                await self._log.commit(messages, {})

    async def _commit_start(self, ends: Offsets) -> None:
        """A new group has just folded every label. Decisions still pass through `apply`, to be counted."""
        if not self._log.committed:
            labels = {key: end for key, end in ends.items() if key[0] == self._topics.labels}
            await self._log.commit([], await self._log.starts() | labels)


def _item(state: PostState, post_id: str, now: datetime) -> QueueItem | None:
    entry = state.queue_entry(post_id, now)
    return entry if isinstance(entry, QueueItem) else None


def _entry_changed(post_id: str, before: PostState, after: PostState, now: datetime) -> bool:
    """An item that has only just expired still needs its tombstone, and receivers hear of every delete."""
    is_deleted, was_deleted = (bool(s.newest and s.newest.rank.is_delete) for s in (after, before))
    if before.was_queued and is_deleted != was_deleted:
        return True
    return _item(after, post_id, now) != _item(before, post_id, _LONG_AGO)


def _next_offsets(records: Sequence[Record]) -> Offsets:
    return {(record.topic, record.partition): record.offset + 1 for record in records}


def _count(decision: ModeratorDecision, state: PostState) -> None:
    """Moderators who agree about a version count once."""
    newest = state.newest
    if not (newest and newest.is_covered_by(decision)):
        metrics.DECISIONS.labels("none", decision.label).inc()
        log.warning("a decision does not cover the post as it now is", post=decision.post_id)
        return
    if not any(
        other.label == decision.label
        and other.decided_at < decision.decided_at
        and newest.is_covered_by(other)
        for other in state.decisions
    ):
        metrics.DECISIONS.labels(newest.label, decision.label).inc()
        if (newest.label, decision.label) in _OVERTURNED:
            metrics.VERDICTS_OVERTURNED.labels(newest.label).inc()
