"""Searches the evidence, and keeps only what may decide a verdict."""

import asyncio
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from streams.core.evidence import Passage
from streams.evidence.index import Index
from streams.evidence.web import WebSearch
from streams.ragar.claims import statements
from streams.ragar.cues import casts_doubt, is_negated
from streams.ragar.prompt_injection import without_injections
from streams.ragar.reasoner import Claim, Question, SearchResults
from streams.text.sentences import sentences
from streams.text.words import stems, words

_PASSAGES = 6
_IMAGES = 2
_TITLE_CHARACTERS = 300


@dataclass(frozen=True)
class Search:
    """One version of the index, and the web."""

    index: Index
    web: WebSearch

    async def __call__(self, claim: Claim, questions: Sequence[Question]) -> SearchResults:
        found = await asyncio.gather(*(self._search(claim, question) for question in questions))
        return dict(zip(questions, found, strict=True))

    async def _search(self, claim: Claim, question: Question) -> list[Passage]:
        if question.about_image and claim.post.images and self.web.vision_key:
            searches = [self.web.search_image(image, _PASSAGES) for image in claim.post.images[:_IMAGES]]
        else:
            searches = [
                asyncio.to_thread(self.index.search, question.query, _PASSAGES),
                self.web.search(question.query, _PASSAGES),
            ]
        found = interleave(await asyncio.gather(*searches))
        return [part for passage in found for part in _admissible(passage, claim)]

    async def may_find(self, claim: Claim) -> bool:
        """A cheap look at whether there is anything to read on this claim."""
        nearest = await asyncio.to_thread(self.index.search, claim.text, 1)
        return self.web.configured or any(shares_words(claim.text, passage) for passage in nearest)


def interleave(rankings: Iterable[list[Passage]]) -> list[Passage]:
    """The best of each ranking, then the second best of each, and so on, without repeats."""
    passages = (passage for row in zip_longest(*rankings) for passage in row if passage)
    return list({(passage.document.id, passage.text): passage for passage in passages}.values())


def shares_words(claim: str, passage: Passage) -> bool:
    wanted = stems(claim)
    return len(wanted & stems(f"{passage.document.title} {passage.text}")) >= max(2, 0.4 * len(wanted))


def _admissible(passage: Passage, claim: Claim) -> list[Passage]:
    """The parts of a passage that count as evidence. Each is still a slice of its document."""
    title = " ".join(without_injections(passage.document.title[:_TITLE_CHARACTERS]))
    parts = without_injections(passage.text)
    page = "\n".join([title, *parts])
    if not passage.trusted or _only_repeats(page, claim.post.words) or _only_repeats(page, claim.text):
        return []
    document = passage.document.model_copy(update={"title": title})
    return [passage.model_copy(update={"document": document, "text": part}) for part in parts]


def _only_repeats(page: str, post: str) -> bool:
    """Whether the page holds the post word for word, and says next to nothing else."""
    said = f" {' '.join(words(post))} "
    pieces = [piece for sentence in sentences(page) for piece in re.split(r'[:"“”]', sentence)]
    repeated = [piece for piece in pieces if f" {' '.join(words(piece))} " in said]
    if not stems(" ".join(repeated)) >= stems(statements(post) or post):
        return False
    rest = "\n\n".join(piece.strip().capitalize() for piece in pieces if piece not in repeated)
    added = stems(statements(rest))
    return len(added) < 5 and not (added & stems(post) or casts_doubt(rest) or is_negated(rest))
