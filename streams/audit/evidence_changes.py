"""Finds past labels that a change of the evidence makes stale.

Unless it is `thorough`, the models see only a post that shares words with a record changed since its label.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, get_args

from streams.core.events import LabelEvent, PostPreview
from streams.core.evidence import Document, Evidence, FactCheck, HashList, Match
from streams.core.post import Content, Post
from streams.core.verdict import NOT_CHECKED, Citation
from streams.evidence.corpus import review_text
from streams.evidence.index import Index
from streams.ragar.local.relevance import best_sentences
from streams.text.language import languages_of, likely_language
from streams.text.visible import visible_text
from streams.text.words import stems

RecheckReason = Literal["withdrawn", "revised", "new_fact_check", "new_document", "not_checked"]

# Between "the same subject" and "the very point", on the scale of `Relevance`.
_LEAST_RELEVANCE = 12
_PASSAGES = 3
_REMEMBERED = 20_000
_SHARE_OF_A_CLAIM = 0.3
_FEW_RECORDS = 10


@dataclass(frozen=True)
class StaleLabel:
    """An event to check again, with the ids of the evidence that changed."""

    event: LabelEvent
    why: RecheckReason
    evidence: tuple[str, ...]


class _Stems:
    """Of some texts."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._sizes, self._texts_with = list[int](), defaultdict[str, list[int]](list)
        for number, its in enumerate(map(stems, texts)):
            self._sizes.append(len(its))
            for stem in its:
                self._texts_with[stem].append(number)

    def __bool__(self) -> bool:
        return bool(self._sizes)

    def share_with(self, text: str, share: float = 0) -> bool:
        """Whether one of them has some of the text's stems, and at least that share of them."""
        wanted, shared = stems(text), Counter[int]()
        # Among many texts, one shares two stems with almost any post.
        least = min(max(2 if len(self._sizes) <= _FEW_RECORDS else 3, share * len(wanted)), len(wanted))
        for stem in wanted:
            for number in self._texts_with.get(stem, ()):
                shared[number] += 1
                if shared[number] >= min(least, self._sizes[number]):
                    return True
        return False


class _Changed:
    """The records that were added or replaced after one version."""

    def __init__(self, records: Collection[Evidence]) -> None:
        checks = [review_text(record) for record in records if isinstance(record, FactCheck)]
        self.ids = {record.id for record in records}
        self.can_match = bool(checks) or any(isinstance(record, HashList) for record in records)
        self.fact_checks, self.languages = (
            _Stems(checks),
            {code for text in checks for code in languages_of(text)},
        )
        self.documents = _Stems(f"{r.title} {r.text}" for r in records if isinstance(r, Document))


class EvidenceChanges:
    """`changed_since` gives the ids that changed after a version. `relevance` scores a passage."""

    def __init__(
        self,
        index: Index,
        records: Mapping[str, Evidence],
        changed_since: Callable[[str | None], Iterable[str]],
        was_withdrawn: Callable[[str], bool] = lambda _: False,
        relevance: Callable[[str, str], float] = lambda claim, passage: 0,
        *,
        thorough: bool = False,
        reasons: Collection[RecheckReason] = get_args(RecheckReason),
    ) -> None:
        self._thorough, self._reasons = thorough, reasons
        self._index, self._records, self._relevance = index, records, relevance
        self._was_withdrawn = lru_cache(_REMEMBERED)(was_withdrawn)
        self._since = lru_cache(8)(
            lambda version: _Changed([records[id] for id in changed_since(version) if id in records])
        )
        self._documents_on = lru_cache(_REMEMBERED)(self._find_documents)
        self._shares_words = lru_cache(_REMEMBERED)(self._compare_words)
        self._matches_of_text = lru_cache(_REMEMBERED)(self._match_text)

    def needs_post(self, event: LabelEvent) -> bool:
        """Whether the label is stale, or only the post can tell. Call it first."""
        if event.label in {"escalated", "retracted"} or event.reason == "private":
            return False
        if event.evidence == self._index.version and event.reason not in NOT_CHECKED:
            return False
        # The event may show all of the post, which spares fetching it.
        is_shown = event.post and event.post.is_whole and not event.post.images
        can_match = self.may_match(event, event.post) if is_shown else self._since(event.evidence).can_match
        return can_match or bool(self.find_stale(event))

    def may_match(self, event: LabelEvent, post: Post | PostPreview | None) -> bool:
        """Whether a changed fact-check may cover the post. Where that is gone, its claim stands in."""
        if not self._since(event.evidence).can_match:
            return False
        if self._thorough or (post and post.images):
            return True
        text = f"{post.text}\n{post.attached_text}" if post else event.claim
        return self._shares_words(text, event.evidence)

    def find_stale(
        self, event: LabelEvent, content: Content | None = None, is_whole: bool = False
    ) -> StaleLabel | None:
        """Without `content`, the post is not matched again. Where some of it is gone, its claim stands in."""
        used = {match.id for match in event.matches} | {quote.document_id for quote in event.citations}
        claim, changed = event.claim, self._since(event.evidence)
        if content is None:
            matching = set[str]()
        elif is_whole and not content.images:
            matching = self._matches_of_text(content, event.evidence)
        else:
            matching = self._matches(
                content, self._index.likely_image_texts(content) if is_whole else [claim]
            )
        unbanked = {m.id for m in event.matches if m.via == "image" and is_whole} - matching
        is_open = (
            event.label == "unverified"
            and changed.documents
            and (self._thorough or changed.documents.share_with(claim, _SHARE_OF_A_CLAIM))
        )
        changes: dict[RecheckReason, set[str]] = {
            # A web page is quoted too, and never was in the index.
            "withdrawn": {id for id in used if id not in self._records and self._was_withdrawn(id)},
            "revised": {m.id for m in event.matches if self._is_rerated(m)}
            | (unbanked & changed.ids)
            | {quote.document_id for quote in event.citations if self._is_reworded(quote)},
            "new_fact_check": (matching - used) & changed.ids,
            "new_document": (self._documents_on(claim) - used) & changed.ids if is_open else set(),
            "not_checked": used if event.reason in NOT_CHECKED else set(),
        }
        found = (StaleLabel(event, why, tuple(sorted(changes[why]))) for why in self._reasons if changes[why])
        return next(found, None)

    def _matches(self, content: Content, image_texts: Iterable[str]) -> set[str]:
        return {match.id for match in self._index.confirm(content, list(image_texts)).matches}

    def _match_text(self, content: Content, version: str | None) -> set[str]:
        """The second look is slow, and is needed only if the screen finds something that has changed."""
        found = (match.id for match in self._index.screen_matches(content))
        return set() if self._since(version).ids.isdisjoint(found) else self._matches(content, ())

    def _compare_words(self, text: str, version: str | None) -> bool:
        """A translation shares no words."""
        changed, visible = self._since(version), visible_text(text)
        language = likely_language(visible)
        may_be_translated = (
            changed.languages - {language} if language and changed.languages else not visible.isascii()
        )
        return bool(may_be_translated) or changed.fact_checks.share_with(visible)

    def _is_rerated(self, match: Match) -> bool:
        record = self._records.get(match.id)
        return isinstance(record, FactCheck) and record.rating != match.rating

    def _is_reworded(self, quote: Citation) -> bool:
        record = self._records.get(quote.document_id)
        return isinstance(record, Document) and quote.quote not in record.text

    def _find_documents(self, claim: str) -> set[str]:
        passages = self._index.search(claim, _PASSAGES)
        return {
            p.document.id
            for p in passages
            if self._relevance(claim, best_sentences(claim, p.text)) >= _LEAST_RELEVANCE
        }
