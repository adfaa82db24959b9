"""What moderators see: the items of the queue, and their order."""

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Literal, Self

from pydantic import Field

from streams.core.events import LabelEvent
from streams.core.evidence import Match
from streams.core.fields import Frozen
from streams.core.post import Source
from streams.core.verdict import Citation

RemovalReason = Literal["supported", "edited", "deleted", "decided", "expired"]


class QueueItem(Frozen):
    """A post that awaits review."""

    schema_version: Literal[1] = 1
    post_id: str
    event_id: str = Field(description="The label event that this item shows.")
    content_hash: str
    label: Literal["refuted", "unverified"]
    reason: str | None
    risk: float | None
    claim: str
    explanation: str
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
            label=event.label,
            reason=event.reason,
            risk=event.risk,
            claim=verdict.claim if verdict else "",
            explanation=verdict.explanation if verdict else "",
            sources=tuple(dict.fromkeys(quotes)),
            matches=event.matches,
            labeled_at=event.labeled_at,
            expires_at=event.labeled_at + lifetime,
            source=event.source,
        )

    @property
    def is_urgent(self) -> bool:
        return self.label == "refuted" or bool(self.matches)


class Removal(Frozen):
    """Why a post is no longer in the queue."""

    schema_version: Literal[1] = 1
    post_id: str
    event_id: str = Field(description="The same whenever the same cause removes the same post.")
    reason: RemovalReason
    removed_at: datetime


class Listed(QueueItem):
    """An item, as `factstream queue` lists it."""

    position: int
    copies: int = Field(description="The posts in the queue that spread the same claim, this one included.")


def spreading_claims(items: Iterable[QueueItem]) -> list[list[QueueItem]]:
    """The items, grouped into copies of one claim. The groups, and their items, are most urgent first."""
    groups = defaultdict[tuple[str, str], list[QueueItem]](list)
    for item in items:
        groups[item.label, _claim_of(item)].append(item)
    ordered = (sorted(group, key=lambda item: _urgency(item, 0)) for group in groups.values())
    return sorted(ordered, key=lambda group: _urgency(group[0], len(group)))


def in_order(items: Iterable[QueueItem]) -> list[Listed]:
    """Refuted first, then matches of a fact-check, then by number of copies, then by risk."""
    counted = [(item, len(group)) for group in spreading_claims(items) for item in group]
    counted.sort(key=lambda pair: _urgency(*pair))
    return [
        Listed.model_construct(**vars(item), position=position, copies=copies)
        for position, (item, copies) in enumerate(counted, 1)
    ]


def _urgency(item: QueueItem, copies: int) -> tuple[bool, bool, int, float, str]:
    return item.label != "refuted", not item.matches, -copies, -(item.risk or 0), item.post_id


def _claim_of(item: QueueItem) -> str:
    """Posts spread one claim if one fact-check refutes them, or if their claims have the same words."""
    quoted = {source.document_id for source in item.sources}
    if item.label == "refuted" and (rated := quoted & {match.id for match in item.matches}):
        return f"fact-check {min(rated)}"
    words = " ".join(re.findall(r"\w+", item.claim.casefold()))
    return f"claim {words}" if words else f"content {item.content_hash}"
