"""Scores a text's check-worthiness from the sentence vector that matching uses too."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streams.core.post import Content, Post
from streams.evidence.fact_checks import SENTENCE_ENCODER
from streams.evidence.matching.excerpts import PASSAGE_CHARACTERS, excerpts_of, sections_of
from streams.evidence.matching.features import vector_of
from streams.int8.text_model import Vector

HEAD = Path(__file__).parent / "shipped" / "head.npz"
"""A logistic regression's `weights` and `bias`, and the `centre` of the vectors that it was fitted on."""

MAY_BE_A_CLAIM = 0.2
"""One post is judged generously. The posts of a trend are judged together, and strictly."""


class ScoredText(NamedTuple):
    worthiness: float
    vector: Vector
    """Less the average text's, so that unrelated texts have a cosine near 0."""


def score_text(text: str) -> ScoredText:
    head, vector = _head(), vector_of(text, SENTENCE_ENCODER)
    logit = (head["weights"] * vector).sum() + head["bias"]
    centred = vector - head["centre"]
    return ScoredText(float(1 / (1 + np.exp(-logit))), centred / np.linalg.norm(centred))


def main_claim(content: Content, image_texts: Iterable[str] = ()) -> ScoredText | None:
    """The most check-worthy of the first passages of its text, its attached text and its images' words."""
    firsts = (first for section in sections_of(content, image_texts) for first in excerpts_of([section])[:1])
    best = max((score_text(first.text) for first in firsts), key=lambda each: each.worthiness, default=None)
    return best if best and best.worthiness >= MAY_BE_A_CLAIM else None


def has_nothing_to_check(post: Post) -> bool:
    """It has no image, and neither its text nor any sentence of it may be a claim. A long post is checked."""
    if post.images or len(post.text) + len(post.attached_text) > PASSAGE_CHARACTERS:
        return False
    return all(score_text(each.text).worthiness < MAY_BE_A_CLAIM for each in excerpts_of(sections_of(post)))


@cache
def _head() -> dict[str, Vector]:
    with np.load(HEAD) as arrays:
        return dict(arrays)
