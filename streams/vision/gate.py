"""Tells from an image's encoding whether it may hold words, which spares most photos the cost of OCR."""

from functools import cache
from pathlib import Path

import numpy as np

from streams.int8.text_model import Vector

GATE = Path(__file__).parent / "shipped" / "gate.npy"
"""A logistic regression's weights, and then its bias less its threshold."""


def may_hold_words(states: Vector) -> bool:
    weights = _weights()
    return bool((weights[:-1] * states).sum() + weights[-1] >= 0)


@cache
def _weights() -> Vector:
    weights: Vector = np.load(GATE)
    return weights
