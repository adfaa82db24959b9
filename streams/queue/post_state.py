"""A post's state, folded from its events and its moderators' decisions.

The fold is idempotent and ignores order, so the queue survives crashes, repeats and late verdicts.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from streams.core.events import LabelEvent
from streams.core.fields import Frozen
from streams.queue.decision import ModeratorDecision
from streams.queue.items import QueueItem, Removal, RemovalReason

_DECISIONS_KEPT = 8


class Rank(NamedTuple):
    """A post's current event is the one that ranks highest."""

    is_delete: bool
    posted_at: datetime
    offset: int
    is_verdict: bool
    labeled_at: datetime
    event_id: str


def rank(event: LabelEvent) -> Rank:
    """A delete is final. Otherwise the newest version wins, and within a version, the latest verdict."""
    posted_at, offset = (
        (event.source.timestamp, event.source.offset) if event.source else (event.labeled_at, 0)
    )
    is_delete, is_verdict = event.label == "retracted", event.stage == "verify"
    return Rank(is_delete, posted_at, offset, is_verdict, event.labeled_at, event.event_id)


class CurrentEvent(Frozen):
    rank: Rank
    label: str
    content_hash: str
    item: QueueItem | None = None

    def is_covered_by(self, decision: ModeratorDecision) -> bool:
        if decision.content_hash:
            return decision.content_hash == self.content_hash
        # A producer's clock may run ahead of ours.
        return min(self.rank.posted_at, self.rank.labeled_at) <= decision.decided_at


class PostState(Frozen):
    schema_version: Literal[1] = 1
    newest: CurrentEvent | None = None
    decisions: tuple[ModeratorDecision, ...] = ()
    was_queued: bool = False
    """Whether any of its events, current or not, called for review."""
    was_urgent: bool = False
    revision: tuple[datetime, str] | None = None
    """Of the newest version that called for review. Ozone needs it to be told of a removal."""

    @classmethod
    def of(
        cls, events: Iterable[LabelEvent], decisions: Iterable[ModeratorDecision], lifetime: timedelta
    ) -> "PostState":
        state = cls()
        for event in events:
            state = state.labelled(event, lifetime)
        for decision in decisions:
            state = state.decided(decision)
        return state

    def labelled(self, event: LabelEvent, lifetime: timedelta) -> "PostState":
        """`lifetime` is how long an item stays in the queue."""
        item = QueueItem.of(event, lifetime)
        new = CurrentEvent(rank=rank(event), label=event.label, content_hash=event.content_hash, item=item)
        revision = (new.rank.posted_at, item.revision) if item and item.revision else None
        return PostState(
            newest=self.newest if self.newest and self.newest.rank > new.rank else new,
            decisions=self.decisions,
            was_queued=self.was_queued or item is not None,
            was_urgent=self.was_urgent or (item is not None and item.is_urgent),
            revision=max(filter(None, [self.revision, revision]), default=None),
        )

    def decided(self, decision: ModeratorDecision) -> "PostState":
        decisions = sorted({*self.decisions, decision}, key=lambda d: (d.decided_at, d.model_dump_json()))
        return self.model_copy(update={"decisions": tuple(decisions[-_DECISIONS_KEPT:])})

    @property
    def decision(self) -> ModeratorDecision | None:
        """The latest decision on the current version. An edit is reviewed again."""
        newest = self.newest
        return next((d for d in reversed(self.decisions) if newest and newest.is_covered_by(d)), None)

    def queue_entry(self, post_id: str, now: datetime) -> QueueItem | Removal | None:
        """The post's item, or why it has none any more. None, if it never had one."""
        if not (self.newest and self.was_queued):
            return None
        newest, decision = self.newest, self.decision
        if not newest.item:
            reasons: dict[str, RemovalReason] = {"supported": "supported", "retracted": "deleted"}
            reason = reasons.get(newest.label, "downgraded" if newest.rank.is_verdict else "edited")
            when = newest.rank.labeled_at
        elif decision:
            reason, when = "decided", decision.decided_at
        elif newest.item.expires_at <= now:
            reason, when = "expired", newest.item.expires_at
        else:
            return newest.item
        revision = self.revision[1] if self.revision else None
        return Removal.of(post_id, reason, newest.rank.event_id, when, revision)

    @property
    def last_updated(self) -> datetime:
        labelled = [self.newest.rank.labeled_at] if self.newest else []
        return max(labelled + [decision.decided_at for decision in self.decisions])
