"""Finds past labels that a change of the evidence makes stale."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from streams.core.events import LabelEvent
from streams.core.evidence import Document, Evidence, FactCheck, Match
from streams.core.post import Content
from streams.core.verdict import Citation
from streams.evidence.index import Index
from streams.ragar.local.relevance import best_sentences

RecheckReason = Literal["withdrawn", "revised", "new_fact_check", "new_document", "not_checked"]

# Between "the same subject" and "the very point", on the scale of `Relevance`.
_LEAST_RELEVANCE = 12
_PASSAGES = 3


@dataclass(frozen=True)
class StaleLabel:
    """An event to check again, with the ids of the evidence that changed."""

    event: LabelEvent
    why: RecheckReason
    evidence: tuple[str, ...]


class EvidenceChanges:
    def __init__(
        self, index: Index, was_withdrawn: Callable[[str], bool], relevance: Callable[[str, str], float]
    ) -> None:
        self.index, self._was_withdrawn, self._relevance = index, was_withdrawn, relevance
        self._records: dict[str, Evidence] = {record.id: record for record in index.records()}

    def may_concern(self, event: LabelEvent) -> bool:
        was_read = event.label not in {"escalated", "retracted"} and event.reason != "private"
        return was_read and (event.evidence != self.index.version or _was_left_unchecked(event))

    def find_stale(self, event: LabelEvent, content: Content, is_whole: bool) -> StaleLabel | None:
        """Where some of the post is gone, the event's claim stands in for it."""
        quotes = [c for step in event.verdict.steps for c in step.citations] if event.verdict else []
        used = {match.id for match in event.matches} | {quote.document_id for quote in quotes}
        claim = event.verdict.claim if event.verdict else ""
        image_texts = self.index.likely_image_texts(content) if is_whole else [claim]
        matching = {match.id for match in self.index.confirm(content, image_texts).matches}
        unbanked = {m.id for m in event.matches if m.via == "image" and is_whole} - matching
        changes: dict[RecheckReason, set[str]] = {
            # A web page is quoted too, and never was in the index.
            "withdrawn": {id for id in used if id not in self._records and self._was_withdrawn(id)},
            "revised": {m.id for m in event.matches if self._is_rerated(m)}
            | unbanked
            | {quote.document_id for quote in quotes if self._is_reworded(quote)},
            "new_fact_check": matching - used,
            "new_document": self._documents_on(claim) - used if event.label == "unverified" else set(),
            "not_checked": used if _was_left_unchecked(event) else set(),
        }
        return next((StaleLabel(event, why, tuple(sorted(ids))) for why, ids in changes.items() if ids), None)

    def _is_rerated(self, match: Match) -> bool:
        record = self._records.get(match.id)
        return isinstance(record, FactCheck) and record.rating != match.rating

    def _is_reworded(self, quote: Citation) -> bool:
        record = self._records.get(quote.document_id)
        return isinstance(record, Document) and quote.quote not in record.text

    def _documents_on(self, claim: str) -> set[str]:
        passages = self.index.search(claim, _PASSAGES)
        return {
            p.document.id
            for p in passages
            if self._relevance(claim, best_sentences(claim, p.text)) >= _LEAST_RELEVANCE
        }


def _was_left_unchecked(event: LabelEvent) -> bool:
    """It matches a fact-check, but the verifier skipped it."""
    return bool(event.matches) and event.reason in {"over_budget", "waited_too_long"}
