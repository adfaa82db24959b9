"""The queue's items, and their removals."""

import operator
from datetime import datetime, timedelta
from typing import Literal, Self

from pydantic import Field

from streams.core.events import LabelEvent, PostPreview
from streams.core.evidence import Match
from streams.core.fields import Frozen, digest
from streams.core.post import Source
from streams.core.verdict import Citation, Rationale
from streams.queue.decision import DecisionLabel

RemovalReason = Literal[
    "supported", "edited", "deleted", "decided", "expired", "downgraded", "undone", "erased"
]
QUEUED = ("refuted", "unverified")
REMOVAL_REASONS: dict[RemovalReason, str] = {
    "supported": "the evidence was found to support it",
    "edited": "it was edited",
    "deleted": "it was deleted",
    "decided": "a moderator decided",
    "expired": "no one reviewed it in time",
    "downgraded": "a later check no longer refutes or matches it",
    "undone": "the decision on it was undone",
    "erased": "it was erased",
}


class QueueItem(Frozen):
    """A post that awaits review."""

    schema_version: Literal[1] = 1
    post_id: str
    author: str | None = None
    event_id: str = Field(description="The label event that this item shows.")
    content_hash: str
    revision: str | None = Field(None, description="The platform's own name for this version of the post.")
    label: Literal["refuted", "unverified"]
    reason: str | None
    risk: float | None
    is_reported: bool = Field(
        False, description="Whether a user reported the post.", exclude_if=operator.not_
    )
    trend: str | None = Field(
        None, description="The spreading claim of which the post is an example.", exclude_if=operator.not_
    )
    claim_id: str | None = Field(None, description="The same for every post that makes this claim.")
    claim: str
    explanation: str
    post: PostPreview | None = None
    rationale: Rationale | None = None
    sources: tuple[Citation, ...] = Field(description="The quotes that the verifier found.")
    matches: tuple[Match, ...]
    labeled_at: datetime
    expires_at: datetime
    reopened_at: datetime | None = Field(None, description="When a decision on the post was taken back.")
    returns: int = Field(
        0, description="How often this content had this label before, and lost it.", exclude_if=operator.not_
    )
    source: Source | None

    @classmethod
    def of(
        cls,
        event: LabelEvent,
        lifetime: timedelta,
        claim_id: str | None = None,
        reopened_at: datetime | None = None,
    ) -> Self | None:
        """None, if the event's label needs no review."""
        if event.label not in QUEUED:
            return None
        return cls(
            **{name: getattr(event, name) for name in _FROM_THE_EVENT},
            claim_id=claim_id,
            claim=event.claim,
            explanation=event.verdict.explanation if event.verdict else "",
            sources=tuple(dict.fromkeys(event.citations)),
            expires_at=event.labeled_at + lifetime,
            reopened_at=reopened_at,
        )

    def as_event(self) -> LabelEvent:
        """As much of its event as it shows."""
        steps = [
            {"question": "What does the evidence say?", "answer": c.quote, "citations": [c]}
            for c in self.sources
        ]
        verdict = {"claim": self.claim, "explanation": self.explanation, "steps": steps}
        shown = {name: getattr(self, name) for name in _FROM_THE_EVENT}
        unknown = {"strategy": "unknown", "reasoner": "unknown"}
        return LabelEvent.model_validate(shown | {"stage": "verify", "verdict": verdict | unknown})

    @property
    def change_id(self) -> str:
        """Receivers drop a repeat by this. An item that comes back, or loses an erased quote, has another."""
        changes = [str(self.reopened_at.timestamp())] if self.reopened_at else []
        changes += [match.id for match in self.matches if match.claim_id and not match.claim]
        return digest(self.event_id, *changes) if changes else self.event_id


_FROM_THE_EVENT = QueueItem.model_fields.keys() & LabelEvent.model_fields.keys()


def is_urgent(of: QueueItem | LabelEvent) -> bool:
    """Whether it is delivered by default."""
    is_matched = any(match.trusted and not match.is_photo_only for match in of.matches)
    return of.label == "refuted" or is_matched or bool(of.trend)


class Removal(Frozen):
    """Why a post is not in the queue, and how it was decided."""

    schema_version: Literal[1] = 1
    post_id: str
    event_id: str = Field(description="The same whenever the same cause removes the same post.")
    reason: RemovalReason
    removed_at: datetime
    revision: str | None = None
    decision: DecisionLabel | None = Field(None, description="Which way, if the reason is `decided`.")
    claim_id: str | None = Field(None, description="Set if the post inherited that decision from its claim.")

    @classmethod
    def of(
        cls, post_id: str, reason: RemovalReason, cause: str, when: datetime, revision: str | None
    ) -> Self:
        event_id = digest("removal", cause, reason)
        return cls(post_id=post_id, event_id=event_id, reason=reason, removed_at=when, revision=revision)

    @property
    def change_id(self) -> str:
        return self.event_id


class QueueChange(Frozen):
    """A record of the queue topic."""

    entry: QueueItem | Removal
    was_urgent: bool
    """Whether the post is, or ever was, refuted, matched or decided."""
    record: Source | None = None
    """Where it was read."""

    @property
    def mark(self) -> str:
        """Its kind, a space, and a hash of what makes it another change."""
        kind = self.entry.reason if isinstance(self.entry, Removal) else "item"
        return f"{kind} {digest(self.entry.change_id)}"
