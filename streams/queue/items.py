"""The queue's items, and their order."""

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Literal, Self

from pydantic import Field

from streams.core.events import LabelEvent
from streams.core.evidence import Match
from streams.core.fields import Frozen, digest
from streams.core.post import Source
from streams.core.verdict import Citation, Rationale

RemovalReason = Literal["supported", "edited", "deleted", "decided", "expired", "downgraded"]


class QueueItem(Frozen):
    """A post that awaits review."""

    schema_version: Literal[1] = 1
    post_id: str
    event_id: str = Field(description="The label event that this item shows.")
    content_hash: str
    revision: str | None = Field(None, description="The platform's own name for this version of the post.")
    label: Literal["refuted", "unverified"]
    reason: str | None
    risk: float | None
    claim: str
    explanation: str
    rationale: Rationale | None = None
    sources: tuple[Citation, ...] = Field(description="The quotes that the verifier found.")
    matches: tuple[Match, ...]
    labeled_at: datetime
    expires_at: datetime
    source: Source | None

    @classmethod
    def of(cls, event: LabelEvent, lifetime: timedelta) -> Self | None:
        """None, if the event's label needs no review."""
        if event.label != "refuted" and event.label != "unverified":
            return None
        verdict = event.verdict
        quotes = (citation for step in (verdict.steps if verdict else ()) for citation in step.citations)
        return cls(
            post_id=event.post_id,
            event_id=event.event_id,
            content_hash=event.content_hash,
            revision=event.revision,
            label=event.label,
            reason=event.reason,
            risk=event.risk,
            claim=verdict.claim if verdict else "",
            explanation=verdict.explanation if verdict else "",
            rationale=event.rationale,
            sources=tuple(dict.fromkeys(quotes)),
            matches=event.matches,
            labeled_at=event.labeled_at,
            expires_at=event.labeled_at + lifetime,
            source=event.source,
        )

    @property
    def is_urgent(self) -> bool:
        """Whether it is delivered by default."""
        return self.label == "refuted" or any(
            match.trusted and not match.is_photo_only for match in self.matches
        )


class Removal(Frozen):
    """Why a post is no longer in the queue."""

    schema_version: Literal[1] = 1
    post_id: str
    event_id: str = Field(description="The same whenever the same cause removes the same post.")
    reason: RemovalReason
    removed_at: datetime
    revision: str | None = None

    @classmethod
    def of(
        cls, post_id: str, reason: RemovalReason, cause: str, when: datetime, revision: str | None
    ) -> Self:
        """`cause` is the id of the current label event."""
        event_id = digest("removal", cause, reason)
        return cls(post_id=post_id, event_id=event_id, reason=reason, removed_at=when, revision=revision)


class QueueChange(Frozen):
    """A record of the queue topic."""

    entry: QueueItem | Removal
    was_urgent: bool
    """Whether the post is, or ever was, refuted or matched."""
    record: Source | None = None
    """Where it was read."""


class ListedItem(QueueItem):
    """An item, as `factstream queue` lists it."""

    position: int
    copies: int = Field(description="The posts in the queue that spread the same claim, this one included.")


def spreading_claims(items: Iterable[QueueItem]) -> list[list[QueueItem]]:
    """The items, grouped into copies of one claim. The groups, and their items, are most urgent first."""
    ordered = (sorted(group, key=lambda item: _urgency(item, 0)) for group in _copies(items))
    return sorted(ordered, key=lambda group: _urgency(group[0], len(group)))


def in_order(items: Iterable[QueueItem]) -> list[ListedItem]:
    """Refuted first, then matches of a fact-check, then by number of copies, then by risk."""
    return [_listed(*place) for place in _places(items)]


def listed_item(post_id: str, items: Iterable[QueueItem]) -> ListedItem | None:
    return next((_listed(item, *place) for item, *place in _places(items) if item.post_id == post_id), None)


def _places(items: Iterable[QueueItem]) -> list[tuple[QueueItem, int, int]]:
    """Each item with its position and its number of copies."""
    counted = [(item, len(group)) for group in _copies(items) for item in group]
    counted.sort(key=lambda pair: _urgency(*pair))
    return [(item, position, copies) for position, (item, copies) in enumerate(counted, 1)]


def _listed(item: QueueItem, position: int, copies: int) -> ListedItem:
    return ListedItem(**vars(item), position=position, copies=copies)


def _copies(items: Iterable[QueueItem]) -> Iterable[list[QueueItem]]:
    groups = defaultdict[tuple[str, str], list[QueueItem]](list)
    for item in items:
        groups[item.label, _claim_of(item)].append(item)
    return groups.values()


def _urgency(item: QueueItem, copies: int) -> tuple[bool, bool, int, float, str]:
    return item.label != "refuted", not item.is_urgent, -copies, -(item.risk or 0), item.post_id


def _claim_of(item: QueueItem) -> str:
    """Posts spread one claim if one fact-check refutes them, or if their claims have the same words."""
    quoted = {source.document_id for source in item.sources}
    if item.label == "refuted" and (rated := quoted & {match.id for match in item.matches}):
        return f"fact-check {min(rated)}"
    words = " ".join(re.findall(r"\w+", item.claim.casefold()))
    return f"claim {words}" if words else f"content {item.content_hash}"
