"""Scores fact-checks against a post, in two steps. The screen, the verifier and `evidence match` all use it.

The screen's score is quick and generous. The second look is slower and strict, and is given only what the
screen's score lets through.
"""

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from cachetools import LRUCache

from streams.core.evidence import FactCheck, Match, Stance
from streams.core.fields import digest
from streams.evidence.fact_checks import FactCheckIndex
from streams.evidence.matching.excerpts import Excerpt, Sections, excerpts_of
from streams.evidence.matching.features import (
    CLAIM_CHARACTERS,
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

    def second_look_features(self) -> Features:
        return second_look_features(self.encoded, review_of(self.fact_check), self.screen_features)


@dataclass(frozen=True)
class Candidate:
    pair: Pair
    screen_score: float
    score: float
    """The second look's once it has been taken, and until then the screen's."""

    def as_match(self, stance: Stance | None = None) -> Match:
        check = self.pair.fact_check
        return Match(
            **check.model_dump(include={"id", "url", "publisher", "rating"}),
            claim=check.claim[:CLAIM_CHARACTERS],
            score=round(self.score, 4),
            via=self.pair.excerpt.via,
            trusted=self.pair.trusted,
            stance=stance,
        )


class Matcher:
    def __init__(self, fact_checks: FactCheckIndex | None, heads: Heads, threshold: float) -> None:
        self._fact_checks, self._heads, self._threshold = fact_checks, heads, threshold
        self._lock = threading.Lock()
        # Most posts have no candidate, and take almost no room.
        self._remembered = LRUCache[str, list[Candidate]](
            _POSTS_REMEMBERED, lambda found: 1 + 10 * len(found)
        )

    def screen(self, post: Sections) -> list[Candidate]:
        """The fact-checks that may cover the post."""
        return self._once("screen", post, lambda excerpts: self.choose(self.pairs(excerpts)))

    def covering(self, post: Sections) -> list[Candidate]:
        """Those of the screen's candidates that pass the second look, best first."""
        return self._once("second look", post, lambda _: self._passing(self._look_again(self.screen(post))))

    def nearest(self, post: Sections, limit: int) -> list[Candidate]:
        """The likeliest fact-checks with both their scores, however low."""
        candidates = self._candidates(self.pairs(excerpts_of(post), 2 * limit))
        return self._look_again(candidates[: 2 * limit])[:limit]

    def pairs(self, excerpts: list[Excerpt], hits: int = _HITS_OF_AN_EXCERPT) -> list[Pair]:
        """Of very many excerpts, only those whose words are most like some fact-check's are encoded."""
        if not (self._fact_checks and excerpts):
            return []
        if len(excerpts) > _EXCERPTS:
            best_words = self._fact_checks.words.best
            first, *rest = excerpts
            excerpts = [first, *sorted(rest, key=lambda excerpt: -best_words(excerpt.text))][:_EXCERPTS]
        encoded = [EncodedText.of(excerpt.text) for excerpt in excerpts]
        found = self._fact_checks.nearest([e.text for e in encoded], [e.vector for e in encoded], hits)
        return [
            Pair(check, trusted, excerpt, text, screen_features(text, review_of(check), cosine))
            for excerpt, text, nearest in zip(excerpts, encoded, found, strict=True)
            for check, trusted, cosine in nearest
        ]

    def choose(self, pairs: Iterable[Pair]) -> list[Candidate]:
        """Trusted fact-checks come first, so that no one can crowd one out by publishing copies of it.

        Then each excerpt's best comes first, so that many reviews of one claim do not crowd out another.
        """
        passing = self._passing(self._candidates(pairs))

        def place(candidate: Candidate) -> tuple[bool, bool]:
            best = next(other for other in passing if other.pair.excerpt == candidate.pair.excerpt)
            return not candidate.pair.trusted, candidate is not best

        return sorted(passing, key=place)[:_MATCHES]

    def _candidates(self, pairs: Iterable[Pair]) -> list[Candidate]:
        """Each fact-check once, with the excerpt that suits it best."""
        scored = ((pair, self._heads["screen"](pair.screen_features)) for pair in pairs)
        best: dict[str, Candidate] = {}
        for candidate in _best_first(Candidate(pair, score, score) for pair, score in scored):
            best.setdefault(candidate.pair.fact_check.id, candidate)
        return list(best.values())

    def _look_again(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        head = self._heads["second_look"]
        return _best_first(replace(c, score=head(c.pair.second_look_features())) for c in candidates)

    def _passing(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        return [candidate for candidate in candidates if candidate.score >= self._threshold]

    def _once(
        self, step: str, post: Sections, find: Callable[[list[Excerpt]], list[Candidate]]
    ) -> list[Candidate]:
        """Copies of a post, whatever their links and handles, are matched once."""
        excerpts = excerpts_of(post) if self._fact_checks else []
        key = digest(step, repr(excerpts))
        with self._lock:
            found = self._remembered.get(key)
        if found is None:
            found = find(excerpts)
            with self._lock:
                self._remembered[key] = found
        return found


def _best_first(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: (-candidate.score, candidate.pair.fact_check.id))
