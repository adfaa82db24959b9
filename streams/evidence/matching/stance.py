"""Reads a post's stance on a claim, with an entailment model that knows their languages and small heads."""

import re
from dataclasses import dataclass
from typing import Literal, cast

import numpy as np

from streams.core.evidence import CLAIM_CHARACTERS
from streams.evidence.fact_checks import SENTENCE_ENCODER
from streams.evidence.matching.features import ENGLISH_ENCODER, vector_of
from streams.evidence.matching.heads import Features, HeadName, Heads
from streams.int8.text_model import Vector
from streams.text.language import languages_of, likely_language
from streams.text.visible import search_text, visible_text

Question = Literal["states", "doubts", "disputes", "remark_doubts", "remark_disputes"]
"""Does the post make the claim? Does it mock, question or only report it? Does it argue against it?

The last two ask the same of a remark beside a picture, which is read without the picture's words.
"""

CLAIM_FOR_A_REMARK = "This post is true."

# Some publishers put a word of their own before the claim, which then reads as a report of it.
_PUBLISHERS_OPENING = re.compile(r"^(?:Says(?: that)?|Claims? that|Claim:) (?=\S)")


@dataclass(frozen=True)
class StanceModel:
    name: str
    model: str
    encoder: str
    languages: frozenset[str]

    def features(self, post: str, claim: str, judged: Vector) -> Features:
        """`judged` is the model's output. The difference of the texts' vectors is what the post adds."""
        added = vector_of(search_text(post), self.encoder) - vector_of(search_text(claim), self.encoder)
        return Features([*judged[:3], float(added @ added)], np.concatenate([judged[3:], added]))

    def head(self, question: Question) -> HeadName:
        return cast(HeadName, f"{self.name}_{question}")

    def answers(self, heads: Heads, question: Question, features: Features) -> bool:
        return heads[self.head(question)](features) >= 0.5


ENGLISH = StanceModel(
    "english", "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli", ENGLISH_ENCODER, frozenset(["en"])
)
# The languages in which it was taught entailment.
_TAUGHT = "ar bn de en es fa fr he hi id it ja ko mr nl pl ps pt ru sv sw ta tr uk ur vi zh"
MULTILINGUAL = StanceModel(
    "multilingual",
    "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7",
    SENTENCE_ENCODER,
    frozenset(_TAUGHT.split()),
)


def stance_model(post: str, claim: str) -> StanceModel | None:
    """None if no model knows both texts' languages, or if the post's language is not plain.

    The detector is not sure of a short text. Its guess counts if the claim is in the same language.
    """
    posted = languages_of(post)
    claimed = next(iter(languages_of(claim)), None) or likely_language(f"{claim} {post}")
    if not posted and likely_language(post) != claimed:
        return None
    return next((model for model in (ENGLISH, MULTILINGUAL) if {claimed, *posted} <= model.languages), None)


def claim_as_read(claim: str) -> str:
    return _PUBLISHERS_OPENING.sub("", " ".join(visible_text(claim[:CLAIM_CHARACTERS]).split()))
