"""What the screen's head and the second look's head are given about an excerpt and a fact-check.

Nothing here depends on the rest of the index, or on other posts.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from streams.core.evidence import CLAIM_CHARACTERS, FactCheck
from streams.evidence.corpus import review_text
from streams.evidence.fact_checks import SENTENCE_ENCODER
from streams.evidence.matching.heads import Features
from streams.evidence.matching.wording import Wording
from streams.int8.text_model import EMBEDDER, RERANKER, Vector, text_model
from streams.text.language import likely_language
from streams.text.visible import search_text, visible_text

ENGLISH_ENCODER = "sentence-transformers/all-mpnet-base-v2"
CROSS_ENCODER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
_ENGLISH_WIDTH = 768

# Above this cosine, texts that share no wording are likely to be translations.
_CLOSE = 0.7
_MOSTLY_SHARED = 0.5


@dataclass(frozen=True)
class EncodedText:
    text: str
    vector: Vector
    wording: Wording
    language: str | None

    @classmethod
    def of(cls, text: str) -> EncodedText:
        return cls(text, vector_of(text, SENTENCE_ENCODER), Wording.of(text), likely_language(text))


@dataclass(frozen=True)
class Review:
    """A fact-check, as it is compared."""

    text: str
    claim: str
    wording: Wording
    claim_wording: Wording
    language: str | None


@lru_cache(2048)
def review_of(check: FactCheck) -> Review:
    text, claim = review_text(check), search_text(visible_text(check.claim[:CLAIM_CHARACTERS]))
    wording = Wording.of(text)
    return Review(
        text, claim, wording, wording if claim == text else Wording.of(claim), likely_language(text)
    )


def screen_features(post: EncodedText, review: Review, cosine: float) -> Features:
    """The post's own vector tells a claim from chatter that only shares its names."""
    shared = post.wording.shared_with(review.wording)
    shared_with_claim = post.wording.shared_with(review.claim_wording)
    is_across = _is_across_languages(post, review)
    translated = is_across * max(1 - 2 * shared[0], 0) * max(cosine - _CLOSE, 0)
    sizes = [post.wording.size, review.wording.size]
    return Features([cosine, *shared, *shared_with_claim[:3], *sizes, is_across, translated], post.vector)


def second_look_features(post: EncodedText, review: Review, screened: Features) -> Features:
    """Adds a cross-encoder that reads both texts together and, for English, a larger sentence encoder."""
    relevance = text_model(RERANKER, CROSS_ENCODER)(review.claim, post.text)
    is_english = review.language == "en" and not _is_across_languages(post, review)
    agreement = np.zeros(_ENGLISH_WIDTH, np.float32)
    if is_english:
        agreement = vector_of(post.text, ENGLISH_ENCODER) * vector_of(review.text, ENGLISH_ENCODER)
    otherwise = [not is_english, (not is_english) * screened.scores[0]]
    scores = [*screened.scores, relevance[0], float(agreement.sum()), *otherwise]
    return Features(scores, np.concatenate([relevance[1:], agreement]))


@lru_cache(8192)
def vector_of(text: str, encoder: str) -> Vector:
    return text_model(EMBEDDER, encoder)(text)


def _is_across_languages(post: EncodedText, review: Review) -> bool:
    """The detector often errs on a short post. One that is made of the review's words is in its language."""
    differs = bool(post.language and review.language and post.language != review.language)
    return differs and post.wording.shared_with(review.wording)[1] < _MOSTLY_SHARED
