"""Fits one head to its examples: from nothing, or as a correction of an older head."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit
from threadpoolctl import threadpool_limits

from streams.core.failures import Refusal
from streams.core.fields import digest
from streams.evidence.matching.heads import Features, Head

Floats = NDArray[np.float64]

_FOLDS = 5
_LEAST_TO_START = 20
# When heads are refitted, how far a weight may move, as a share of what it may be in a fit from nothing.
_REFIT_SPREAD = 0.3


class Example(NamedTuple):
    features: Features
    is_positive: bool
    post: str
    group: str
    """Examples of one group are never on both sides of a validation."""
    weight: float = 1
    sets_threshold: bool = False
    """Whether it is one of the negatives that the threshold is set on."""


@dataclass(frozen=True)
class FitOptions:
    states_spread: float
    """The prior's standard deviation for the weight of a standardised hidden state. For a score it is 1."""
    false_alarms: float
    """The share of negative posts that the threshold lets through."""


def fit_head(examples: Sequence[Example], options: FitOptions, negatives: int, name: str) -> Head:
    """The threshold is set by cross-validation. `negatives` counts the posts that it should stop."""
    positives = sum(example.is_positive for example in examples)
    if min(positives, sum(example.sets_threshold for example in examples)) < _LEAST_TO_START:
        raise Refusal(f"the head {name} needs {_LEAST_TO_START} examples of each kind to be fitted afresh")
    rows = np.array([example.features.row for example in examples])
    folds = np.array([int(digest(example.group), 16) % _FOLDS for example in examples])
    is_score = np.arange(rows.shape[1]) < len(examples[0].features.scores)
    spreads = np.where(is_score, 1, options.states_spread) / (rows.std(0) + 1e-3)
    logits = np.zeros(len(examples))
    for fold in range(_FOLDS):
        weights, bias = _regression(
            [e for e, f in zip(examples, folds, strict=True) if f != fold], spreads, 0, 1
        )
        logits[folds == fold] = rows[folds == fold] @ weights + bias
    highest: dict[str, float] = {}
    for example, logit in zip(examples, logits, strict=True):
        if example.sets_threshold:
            highest[example.post] = max(logit, highest.get(example.post, -np.inf))
    in_order = sorted(highest.values(), reverse=True)
    threshold = in_order[min(round(options.false_alarms * negatives), len(in_order) - 1)]
    weights, bias = _regression(examples, spreads, 0, 1)
    return _head(weights, spreads, bias, threshold)


def refit_head(examples: Sequence[Example], old: Head) -> Head:
    """The old head is the prior, so a few examples move it a little, and many move it far."""
    if len({example.is_positive for example in examples}) < 2:
        return old
    logits = np.array([example.features.row for example in examples]) @ old.weights + old.bias
    spreads = np.array(old.spreads)
    weights, bias = _regression(examples, spreads, logits, _REFIT_SPREAD)
    return _head(weights + old.weights, spreads, bias + old.bias, old.threshold)


@threadpool_limits.wrap(limits=1)  # type: ignore[untyped-decorator]
def _regression(
    examples: Sequence[Example], spreads: Floats, offset: Floats | float, share: float
) -> tuple[Floats, float]:
    """Logistic regression that adds to given logits, which scikit-learn's cannot."""
    rows = np.array([example.features.row for example in examples])
    truth, importance = np.array([(example.is_positive, example.weight) for example in examples]).T
    mean, scale = rows.mean(0), share * spreads
    design = np.column_stack([(rows - mean) * scale, np.full(len(rows), share)])

    def loss(weights: Floats) -> tuple[float, Floats]:
        logits = design @ weights + offset
        value = importance @ (np.logaddexp(0, logits) - truth * logits) + weights @ weights / 2
        return value, design.T @ (importance * (expit(logits) - truth)) + weights

    fitted = minimize(loss, np.zeros(design.shape[1]), jac=True, method="L-BFGS-B").x
    return fitted[:-1] * scale, float(fitted[-1] * share - (fitted[:-1] * scale) @ mean)


def _head(weights: Floats, spreads: Floats, bias: float, threshold: float) -> Head:
    return Head(
        weights=tuple(float(f"{weight:.5g}") for weight in weights),
        spreads=tuple(float(f"{spread:.2g}") for spread in spreads),
        bias=round(bias, 4),
        threshold=round(threshold, 4),
    )
