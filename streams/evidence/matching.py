"""Finds the fact-checks that cover a post.

Search proposes candidates, and each earns points from the post and that fact-check alone. So a threshold
means the same among five fact-checks as among a hundred thousand. docs/evidence.md says where the weights
come from.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from streams.core.evidence import FactCheck
from streams.evidence.corpus import Corpus, passage_text
from streams.int8.text_model import EMBEDDER, RERANKER, text_model
from streams.text.normalize import search_text
from streams.text.sentences import distinct_sentences
from streams.text.words import search_terms, shared_wording

Scored = tuple[FactCheck, float]

_WORD_WEIGHT = 0.2
_SHORT_POST = 320
_LONGEST_PIECE = 600
_SENTENCES_TRIED = 2
_POOL = 50
_STRONG_RELEVANCE = 6.0


@dataclass(frozen=True)
class _Candidate:
    fact_check: FactCheck
    pair: tuple[str, str] | None
    """The post and the review, for the reranker. None if the models cannot read the post."""
    points: float
    word_share: float

    def score(self, relevance: float) -> float:
        """From 0 to 1, given the reranker's logit."""
        return 1 / (1 + math.exp((15.5 - self.points - 0.46 * relevance) / 3))

    def discounted(self, posted: datetime | None) -> "_Candidate":
        """Of similar fact-checks, prefers one with the post's rarest words and a near date."""
        discount = 2 * (1 - self.word_share)
        if posted:
            published = self.fact_check.published
            discount += 0.75 * math.log1p((abs(posted - published).days if published else 365) / 7)
        return replace(self, points=self.points - discount)


@dataclass(frozen=True)
class Matcher:
    fact_checks: Corpus[FactCheck]
    embedder: str
    reranker: str

    def covering(self, text: str, depth: int, threshold: float) -> list[Scored]:
        """Only a candidate that could reach the threshold is reranked."""
        hopeful = (c for c in self._candidates(text, depth) if c.score(_STRONG_RELEVANCE) >= threshold)
        return [(fact_check, score) for fact_check, score in self._rerank(hopeful) if score >= threshold]

    def nearest(self, text: str, depth: int, posted: datetime | None) -> list[Scored]:
        """Also lowers scores by date and rare words. `covering` must not, as old rumours come back."""
        pool = (candidate.discounted(posted) for candidate in self._candidates(text, max(depth, _POOL)))
        best: dict[FactCheck, _Candidate] = {}
        for candidate in sorted(pool, key=lambda candidate: -candidate.points):
            best.setdefault(candidate.fact_check, candidate)
        return self._rerank(list(best.values())[:depth])

    def _candidates(self, text: str, depth: int) -> Iterator[_Candidate]:
        for post in self._pieces(search_text(text)):
            embed = text_model(EMBEDDER, self.embedder)
            # To a model that does not know a script, all texts in it mean the same. Then only wording counts.
            is_readable = embed.reads(post) and text_model(RERANKER, self.reranker).reads(post)
            # A name or a topic alone ("Nepal earthquake") is near many fact-checks, and claims nothing.
            brevity = max(0, 10 - len(search_terms(post)))
            for hit in self.fact_checks.search(post, embed(post), depth, _WORD_WEIGHT):
                review = passage_text(hit.record, hit.span)
                wording = shared_wording(post, review)
                points = 16 * (hit.cosine if is_readable else wording) + 12 * wording - 0.5 * brevity
                yield _Candidate(hit.record, (post, review) if is_readable else None, points, hit.word_share)

    def _pieces(self, text: str) -> list[str]:
        """A short post is read whole. Of a long one, the start and the sentences most like a fact-check."""
        if len(text) <= _SHORT_POST:
            return [text] if search_terms(text) else []
        promising = sorted(
            distinct_sentences(text, _LONGEST_PIECE), key=self.fact_checks.words.best, reverse=True
        )
        return list(dict.fromkeys([text[:_LONGEST_PIECE], *promising[:_SENTENCES_TRIED]]))

    def _rerank(self, candidates: Iterable[_Candidate]) -> list[Scored]:
        best: dict[FactCheck, float] = {}
        for candidate in candidates:
            relevance = float(text_model(RERANKER, self.reranker)(*candidate.pair)) if candidate.pair else 0
            best[candidate.fact_check] = max(candidate.score(relevance), best.get(candidate.fact_check, 0))
        return sorted(best.items(), key=lambda scored: (-scored[1], scored[0].id))
