"""Scores fact-checks against a post, in two steps. The screen, the verifier and `evidence match` all use it.

The screen's score is quick and generous. The second look is slower and strict, and is given only what the
screen's score lets through.
"""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from cachetools import LRUCache

from streams.core.evidence import FactCheck, Match, Stance
from streams.core.fields import digest
from streams.evidence.fact_checks import FactCheckIndex
from streams.evidence.matching.excerpts import Excerpt, Sections, excerpts_of
from streams.evidence.matching.features import (
    EncodedText,
    review_of,
    screen_features,
    second_look_features,
)
from streams.evidence.matching.heads import Features, Heads

_MATCHES = 3
_EXCERPTS = 16
_HITS_OF_AN_EXCERPT = 3
_POSTS_REMEMBERED = 20_000


@dataclass(frozen=True)
class Pair:
    """An excerpt of a post, and a fact-check that search found for it."""

    fact_check: FactCheck
    trusted: bool
    excerpt: Excerpt
    encoded: EncodedText
    screen_features: Features

    @cached_property
    def second_look_features(self) -> Features:
        return second_look_features(self.encoded, review_of(self.fact_check), self.screen_features)


@dataclass(frozen=True)
class ClaimMatch:
    """A fact-check, and the part of a post that it matches."""

    fact_check: FactCheck
    trusted: bool
    excerpt: Excerpt
    score: float

    def as_match(self, stance: Stance | None = None) -> Match:
        return Match.of(self.fact_check, self.score, self.excerpt.via, self.trusted, stance)


@dataclass(frozen=True)
class Candidate:
    """A pair with the screen's score."""

    pair: Pair
    score: float

    def scored(self, score: float) -> ClaimMatch:
        return ClaimMatch(self.pair.fact_check, self.pair.trusted, self.pair.excerpt, score)


class Matcher:
    def __init__(self, fact_checks: Sequence[FactCheckIndex], heads: Heads, threshold: float) -> None:
        self._fact_checks, self._heads, self._threshold = fact_checks, heads, threshold
        self._lock = threading.Lock()
        # Most posts have no candidate, and take almost no room.
        self._remembered = LRUCache[str, list[Candidate]](
            _POSTS_REMEMBERED, lambda found: 1 + 10 * len(found)
        )

    def screen(self, post: Sections) -> list[ClaimMatch]:
        """The fact-checks that may cover the post."""
        return [candidate.scored(candidate.score) for candidate in self._screened(post)]

    def covering(self, post: Sections) -> list[ClaimMatch]:
        """Those of the screen's that pass the second look, with its score, best first."""
        looked_at = self._look_again(self._screened(post))
        return [match for match, _ in looked_at if match.score >= self._threshold]

    def nearest(self, post: Sections, limit: int) -> list[tuple[ClaimMatch, float]]:
        """The likeliest fact-checks however low they score, each with the screen's score too."""
        candidates = self._candidates(self.pairs(excerpts_of(post), 2 * limit))
        return self._look_again(candidates[: 2 * limit])[:limit]

    def pairs(self, excerpts: list[Excerpt], hits: int = _HITS_OF_AN_EXCERPT) -> list[Pair]:
        """Of very many excerpts, only those whose words are most like some fact-check's are encoded."""
        if not (self._fact_checks and excerpts):
            return []
        if len(excerpts) > _EXCERPTS:
            kept = (excerpt for index in self._fact_checks for excerpt in _likeliest(excerpts, index))
            excerpts = list(dict.fromkeys(kept))
        encoded = [EncodedText.of(excerpt.text) for excerpt in excerpts]
        texts, vectors = [e.text for e in encoded], [e.vector for e in encoded]
        return [
            Pair(check, trusted, excerpt, text, screen_features(text, review_of(check), cosine))
            for index in self._fact_checks
            for excerpt, text, nearest in zip(
                excerpts, encoded, index.nearest(texts, vectors, hits), strict=True
            )
            for check, trusted, cosine in nearest
        ]

    def choose(self, pairs: Iterable[Pair]) -> list[Candidate]:
        """Trusted fact-checks come first, so that no one can crowd one out by publishing copies of it.

        Then each excerpt's best comes first, so that many reviews of one claim do not crowd out another. The
        platform's own fact-checks have places of their own.
        """
        passing = [candidate for candidate in self._candidates(pairs) if candidate.score >= self._threshold]
        own = [candidate for candidate in passing if candidate.pair.fact_check.is_own]
        published = [candidate for candidate in passing if not candidate.pair.fact_check.is_own]

        def place(candidate: Candidate) -> tuple[bool, bool]:
            best = next(other for other in published if other.pair.excerpt == candidate.pair.excerpt)
            return not candidate.pair.trusted, candidate is not best

        return own[:_MATCHES] + sorted(published, key=place)[:_MATCHES]

    def _candidates(self, pairs: Iterable[Pair]) -> list[Candidate]:
        """Each fact-check once, with the excerpt that suits it best."""
        scored = (Candidate(pair, self._heads["screen"](pair.screen_features)) for pair in pairs)
        best: dict[str, Candidate] = {}
        for candidate in sorted(scored, key=lambda each: (-each.score, each.pair.fact_check.id)):
            best.setdefault(candidate.pair.fact_check.id, candidate)
        return list(best.values())

    def _look_again(self, candidates: Iterable[Candidate]) -> list[tuple[ClaimMatch, float]]:
        scored = (
            (c.scored(self._heads["second_look"](c.pair.second_look_features)), c.score) for c in candidates
        )
        return sorted(scored, key=lambda each: (-each[0].score, each[0].fact_check.id))

    def _screened(self, post: Sections) -> list[Candidate]:
        """Copies of a post, whatever their links and handles, are matched once."""
        excerpts = excerpts_of(post) if self._fact_checks else []
        key = digest(repr(excerpts))
        with self._lock:
            found = self._remembered.get(key)
        if found is None:
            found = self.choose(self.pairs(excerpts))
            with self._lock:
                self._remembered[key] = found
        return found


def _likeliest(excerpts: Sequence[Excerpt], index: FactCheckIndex) -> list[Excerpt]:
    first, *rest = excerpts
    return [first, *sorted(rest, key=lambda excerpt: -index.words.best(excerpt.text))][:_EXCERPTS]
