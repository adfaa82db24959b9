"""A post's state, from its events, its decisions and its claim.

It does not depend on their order or on repeats, so the queue survives crashes and late verdicts.
"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property

from streams.core.events import LabelEvent
from streams.core.verdict import NOT_CHECKED
from streams.queue.claims import RATINGS, Claim, inherited_decision, inherits
from streams.queue.decision import ModeratorDecision
from streams.queue.items import QUEUED, QueueChange, QueueItem, Removal, RemovalReason, is_urgent
from streams.queue.trends import TrendPost
from streams.queue.versions import Events, counted, versions_of


@dataclass(frozen=True)
class PostState:
    events: Sequence[LabelEvent] = ()
    """As `in_order` gives them."""
    decisions: Sequence[ModeratorDecision] = ()
    """On the post itself, oldest first."""
    matched: Mapping[str, Claim] = field(default_factory=dict)
    """The claims whose fact-checks its events have matched."""
    claim: Claim | None = None
    counted_in: TrendPost | None = None

    @cached_property
    def versions(self) -> list[list[LabelEvent]]:
        """All the events of each, oldest first."""
        return versions_of(self.events, lambda version: bool(self._decision_on(version)))

    @cached_property
    def latest(self) -> LabelEvent | None:
        """The event that would stand, if no decision had been undone."""
        return counted(self.versions[-1])[-1] if self.versions else None

    @cached_property
    def _valid_by_version(self) -> list[list[LabelEvent]]:
        """The events that count, without verdicts that rest on a decision which has been undone."""
        unchecked = {"stage": "screen", "label": "escalated"}
        return [
            [event for event in events if event.stage == "screen" or not self._undone_for(event)]
            or [events[-1].model_copy(update=unchecked)]
            for events in map(counted, self.versions)
        ]

    @cached_property
    def valid(self) -> list[LabelEvent]:
        return [event for version in self._valid_by_version for event in version]

    @property
    def current(self) -> LabelEvent | None:
        return self.valid[-1] if self.valid else None

    @property
    def is_deleted(self) -> bool:
        return bool(self.current and self.current.label == "retracted")

    @cached_property
    def version(self) -> list[LabelEvent]:
        """The events of the newest content, even if the post has been deleted since."""
        return next((each for each in reversed(self._valid_by_version) if each[0].label != "retracted"), [])

    @property
    def checked(self) -> LabelEvent | None:
        """The event that says which claim the post makes. A check that was skipped says nothing new."""
        made = [e for e in self.version if e.stage == "verify" and e.reason not in NOT_CHECKED]
        return next(reversed(made or self.version), None)

    @property
    def trend(self) -> TrendPost | None:
        """An edit takes a post out of its trend."""
        counted_in = self.counted_in
        is_same = counted_in and any(
            event.content_hash == counted_in.content_hash and not event.is_private
            for event in self._shown_version
        )
        return counted_in if is_same else None

    @property
    def has_left_trend(self) -> bool:
        """Until the version that was counted is on record, it has not."""
        counted_in = self.counted_in
        was_stored = counted_in and any(
            event.content_hash == counted_in.content_hash for event in self.events
        )
        return bool(counted_in and (self.is_deleted or (was_stored and not self.trend)))

    @cached_property
    def decision(self) -> ModeratorDecision | None:
        """The one that stands: the post's own, or else its claim's. An edit is reviewed again."""
        if self._own_decision and self._own_decision.label:
            return self._own_decision
        return inherited_decision(self.checked, self.claim) if self.checked and self.claim else None

    @property
    def needs_its_words(self) -> bool:
        """Whether its author could appeal, after deleting it."""
        return bool(self.decision or self.decisions) or any(event.label == "refuted" for event in self.valid)

    def needs_recheck(self, since: datetime) -> bool:
        """Whether its last check did not know how its claims now stand. One from before `since` is left."""
        latest = self.latest
        if not latest or latest.stage != "verify" or latest.labeled_at < since:
            return False
        ours = {m.claim_id: m for m in latest.matches if m.claim_id and m.claim_id in self.matched}
        if any(match.rating != self.matched[id].rating for id, match in ours.items()):
            return True
        claim = self.claim
        if not (claim and claim.rating and claim.text) or claim.id in ours or latest.label == "low_risk":
            return False
        return not (latest.cause and latest.labeled_at > claim.changed_at)

    def change(self, now: datetime, lifetime: timedelta) -> QueueChange | None:
        """The post's item, or why it has none. None, if receivers have nothing to hear of it."""
        was_decided = bool(self.decision or self.decisions or self._reopened_at)
        queued = [event for event in self.events if event.label in QUEUED]
        if not (self.current and (queued or was_decided)):
            return None
        was_urgent = was_decided or any(is_urgent(event) for event in queued)
        return QueueChange(entry=self._entry(self.current, now, lifetime), was_urgent=was_urgent)

    def _entry(self, current: LabelEvent, now: datetime, lifetime: timedelta) -> QueueItem | Removal:
        def removal(reason: RemovalReason, when: datetime, cause: str = current.event_id) -> Removal:
            # Ozone needs a revision, and a delete has none.
            revisions = (e.revision for e in reversed(self.events) if e.label in QUEUED or e in self.version)
            return Removal.of(current.post_id, reason, cause, when, next(filter(None, revisions), None))

        appeal = self._own_decision
        if self.is_deleted and not (appeal and appeal.decided_at > current.labeled_at):
            return removal("deleted", current.labeled_at)
        if decision := self.decision:
            decided = removal("decided", decision.decided_at, self._occasion(decision))
            return decided.model_copy(update={"decision": decision.label, "claim_id": decision.claim_id})
        reopened_at = self._reopened_at
        item = QueueItem.of(current, lifetime, self.claim.id if self.claim else None, reopened_at)
        if item and item.expires_at > now:
            return item.model_copy(update={"returns": self._returns(current)})
        if reopened_at and not (item and item.expires_at > reopened_at):
            return removal("undone", reopened_at, f"{current.post_id} {reopened_at.timestamp()}")
        if item:
            return removal("expired", item.expires_at, item.change_id)
        if current.label == "supported":
            return removal("supported", current.labeled_at)
        return removal("downgraded" if current.stage == "verify" else "edited", current.labeled_at)

    def _returns(self, current: LabelEvent) -> int:
        shown = (e for e in self.valid if e.is_last or e.content_hash != current.content_hash)
        stays = itertools.groupby((event.content_hash, event.label, is_urgent(event)) for event in shown)
        return sum(stay[:2] == (current.content_hash, current.label) for stay, _ in stays) - 1

    def _occasion(self, decision: ModeratorDecision) -> str:
        """Differs each time that one decision comes to stand, or receivers would drop it as a repeat."""
        claim, first, own = self.claim, self.version[0], self._own_decision
        later = (e for e in self.version if e.label in QUEUED and e.labeled_at > decision.decided_at)
        lapses = [
            e.event_id for e in later if claim and decision.claim_id and not inherited_decision(e, claim)
        ]
        return repr(
            [
                first.post_id,
                first.posted_at.timestamp(),
                first.source.offset if first.source else 0,
                first.content_hash,
                decision.id,
                own and own.id,
                lapses,
            ]
        )

    @cached_property
    def _own_decision(self) -> ModeratorDecision | None:
        return self._decision_on(self._shown_version)

    @property
    def _shown_version(self) -> Events:
        return next((each for each in reversed(self.versions) if each[0].label != "retracted"), [])

    def _decision_on(self, version: Events) -> ModeratorDecision | None:
        return next((d for d in reversed(self.decisions) if any(map(d.covers, version))), None)

    @cached_property
    def _reopened_at(self) -> datetime | None:
        """When a decision last ceased to cover this version. Call it only if none covers it now."""
        if not self.version:
            return None
        ended = [self._own_decision]
        ended += [
            decision
            for event in self.events
            if event.stage == "verify"
            for decision in self._undone_for(event)
        ]
        claim = self.claim
        is_reversed = claim and claim.decision and (claim.decision.undo or claim.is_reversed)
        if (
            claim
            and is_reversed
            and self.checked
            and any(inherits(self.checked, claim, label) for label in RATINGS)
        ):
            ended.append(claim.decision)
        since = self.version[0].seen_at
        return max((d.decided_at for d in ended if d and d.decided_at >= since), default=None)

    def _undone_for(self, event: LabelEvent) -> list[ModeratorDecision]:
        claims = (self.matched.get(match.claim_id) for match in event.matches if match.claim_id)
        return [claim.decision for claim in claims if claim and claim.decision and claim.decision.undo]
