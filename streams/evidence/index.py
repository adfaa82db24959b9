"""One version of the evidence. It never changes, and any number of threads may search it."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from cachetools import LRUCache

from streams.core.evidence import Document, Evidence, FactCheck, Match, Passage
from streams.core.fields import digest
from streams.evidence.corpus import Corpus
from streams.evidence.matching import Matcher, Scored
from streams.int8.text_model import EMBEDDER, Vector, text_model
from streams.text.normalize import search_text

_WORD_WEIGHT = 0.3
_LONGEST_QUERY = 2000
_SCREEN_DEPTH = 2
_DEPTH = 10
_TEXTS_REMEMBERED = 20_000


@dataclass(frozen=True)
class MatchSettings:
    reranker: str
    threshold: float


@dataclass(frozen=True)
class Index:
    """With only `matching` given, it is the empty index."""

    matching: MatchSettings
    version: str | None = None
    embedder: str = ""
    documents: Corpus[Document] | None = None
    fact_checks: Corpus[FactCheck] | None = None
    _matched: LRUCache[str, tuple[Match, ...]] = field(
        default_factory=lambda: LRUCache(_TEXTS_REMEMBERED), init=False, compare=False, repr=False
    )
    _lock: threading.Lock = field(default_factory=threading.Lock, init=False, compare=False, repr=False)

    def search(self, query: str, limit: int) -> list[Passage]:
        query = search_text(query)[:_LONGEST_QUERY]
        if not self.documents or not query:
            return []
        hits = self.documents.search(query, text_model(EMBEDDER, self.embedder)(query), limit, _WORD_WEIGHT)
        return [
            Passage(document=hit.record, text=hit.record.text[slice(*hit.span)].strip(), score=hit.score)
            for hit in hits
        ]

    def match(self, texts: Sequence[str]) -> list[tuple[Match, ...]]:
        """For the screen: `covering`, among so few candidates that every post can afford it."""
        return [self._match(text) if self.fact_checks else () for text in texts]

    def covering(self, text: str, depth: int = _DEPTH) -> list[Scored]:
        """The fact-checks that score at least the threshold, best first."""
        return self._matcher.covering(text, depth, self.matching.threshold) if self._matcher else []

    def nearest(self, text: str, limit: int, posted: datetime | None = None) -> list[Scored]:
        """The likeliest fact-checks, however low they score."""
        return self._matcher.nearest(text, max(limit, _DEPTH), posted)[:limit] if self._matcher else []

    def records(self) -> Iterator[Evidence]:
        for corpus in (self.documents, self.fact_checks):
            yield from corpus.records() if corpus else ()

    def vectors(self) -> Iterator[tuple[bytes, Vector]]:
        for corpus in (self.documents, self.fact_checks):
            yield from corpus.vectors() if corpus else ()

    def _match(self, text: str) -> tuple[Match, ...]:
        """Copies of a post, whatever their links and handles, are matched once."""
        key = digest(search_text(text))
        with self._lock:
            matches = self._matched.get(key)
        if matches is None:
            matches = tuple(check.as_match(score) for check, score in self.covering(text, _SCREEN_DEPTH))
            with self._lock:
                self._matched[key] = matches
        return matches

    @property
    def _matcher(self) -> Matcher | None:
        return Matcher(self.fact_checks, self.embedder, self.matching.reranker) if self.fact_checks else None
