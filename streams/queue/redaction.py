"""Takes words out of a post's events: its own once it is deleted, and those quoted from an erased post."""

from collections.abc import Mapping
from datetime import datetime

from streams.core.events import LabelEvent
from streams.queue.claims import Claim
from streams.queue.post_state import PostState

_ERASED = "[erased]"


def redacted(event: LabelEvent, state: PostState, upgraded_at: datetime | None) -> LabelEvent:
    """A post that was deleted under the first release keeps what that release stored."""
    delete = state.current if state.is_deleted else None
    if delete and not state.needs_its_words and not (upgraded_at and delete.labeled_at < upgraded_at):
        event = event.without_words()
    return without_quotes(event, _erased_claims(event, state.matched))


def without_quotes(event: LabelEvent, claims: set[str]) -> LabelEvent:
    """Without these texts of the platform's own fact-checks."""

    def clean(text: str) -> str:
        for claim in claims:
            text = text.replace(claim, _ERASED)
        return text

    if not claims:
        return event
    matches = (
        m.model_copy(update={"claim": None}) if m.claim_id and m.claim in claims else m for m in event.matches
    )
    if verdict := event.verdict:
        steps = tuple(step.model_copy(update={"answer": clean(step.answer)}) for step in verdict.steps)
        verdict = verdict.model_copy(update={"explanation": clean(verdict.explanation), "steps": steps})
    return event.model_copy(update={"matches": tuple(matches), "verdict": verdict})


def _erased_claims(event: LabelEvent, claims: Mapping[str, Claim]) -> set[str]:
    quoted = ((match.claim, claims.get(match.claim_id or "")) for match in event.matches)
    return {text for text, claim in quoted if text and claim and claim.is_redacted and text != claim.text}
