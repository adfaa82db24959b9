"""One version of the evidence. It never changes, and any number of threads may search it."""

from collections.abc import Iterator
from dataclasses import dataclass

from streams.core.evidence import Document, Evidence, Match, Passage
from streams.core.post import Post
from streams.evidence.corpus import Corpus
from streams.evidence.fact_checks import FactCheckIndex
from streams.evidence.matching.excerpts import sections_of
from streams.evidence.matching.matcher import Matcher
from streams.int8.text_model import EMBEDDER, Vector, text_model
from streams.text.visible import search_text, visible_text

_LONGEST_QUERY = 2000


@dataclass(frozen=True)
class Index:
    """With only a `matcher`, it is the empty index."""

    matcher: Matcher
    version: str | None = None
    embedder: str = ""
    """Of the documents."""
    documents: Corpus[Document] | None = None
    fact_checks: FactCheckIndex | None = None

    def search(self, query: str, limit: int) -> list[Passage]:
        query = search_text(visible_text(query))[:_LONGEST_QUERY]
        if not self.documents or not query:
            return []
        hits = self.documents.search(query, text_model(EMBEDDER, self.embedder)(query), limit)
        return [
            Passage(document=hit.record, text=hit.record.text[slice(*hit.span)].strip(), score=hit.score)
            for hit in hits
        ]

    def screen_matches(self, post: Post) -> tuple[Match, ...]:
        return tuple(candidate.as_match() for candidate in self.matcher.screen(sections_of(post)))

    def records(self) -> Iterator[Evidence]:
        for corpus in (self.documents, self.fact_checks):
            yield from corpus.records() if corpus else ()

    def vectors(self) -> Iterator[tuple[bytes, Vector]]:
        for corpus in (self.documents, self.fact_checks):
            yield from corpus.vectors() if corpus else ()
