"""The screen's scores on labelled posts."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from streams.core.failures import Refusal
from streams.core.fields import Frozen

Interval = tuple[float, float]
Risks = NDArray[np.float64]
Labels = NDArray[np.bool_]

BUDGETS = (0.01, 0.05, 0.1)
CALIBRATION_BINS = 10
_RESAMPLES = 400


class Measures(Frozen):
    """Accuracy and F1 call a post fake from a risk of 0.5. Intervals hold 95%."""

    posts: int
    fake: int
    auc: float
    auc_interval: Interval
    accuracy: float
    accuracy_interval: Interval
    f1: float
    f1_interval: Interval
    calibration_error: float
    calibration_error_interval: Interval
    recall_at_budget: dict[str, float]
    """The share of fake posts that are found if only the riskiest 1%, 5% or 10% of posts are checked."""
    threshold: float
    escalated: float
    recall_at_threshold: float

    def headline(self) -> dict[str, str]:
        def estimate(name: str) -> str:
            low, high = getattr(self, f"{name}_interval")
            return f"{getattr(self, name):.3f} ({low:.3f} to {high:.3f})"

        return {
            "AUC": estimate("auc"),
            "accuracy": estimate("accuracy"),
            "F1": estimate("f1"),
            "calibration error": estimate("calibration_error"),
            **{
                f"recall, checking {budget}": f"{recall:.3f}"
                for budget, recall in self.recall_at_budget.items()
            },
        }


def measure(
    risks: Sequence[float], fake: Sequence[bool], groups: Sequence[str | None], threshold: float
) -> Measures:
    risk, truth = np.array(risks, float), np.array(fake, bool)
    if truth.all() or not truth.any():
        raise Refusal(
            f"scores need both classes, and {truth.sum()} of the {len(truth)} scored posts are fake"
        )
    samples = [rows for rows in _resamples(groups) if truth[rows].any() and not truth[rows].all()]
    estimates: dict[str, object] = {}
    for name, statistic in _STATISTICS.items():
        estimates[name] = round(statistic(truth, risk), 4)
        spread = [statistic(truth[rows], risk[rows]) for rows in samples]
        estimates[f"{name}_interval"] = tuple(np.percentile(spread, [2.5, 97.5]).round(4))
    recalls = recall_at(truth, risk, BUDGETS).round(4)
    return Measures.model_validate(
        {
            "posts": len(truth),
            "fake": int(truth.sum()),
            "recall_at_budget": {
                f"{budget:.0%}": recall for budget, recall in zip(BUDGETS, recalls, strict=True)
            },
            "threshold": threshold,
            "escalated": (risk >= threshold).mean().round(4),
            "recall_at_threshold": (risk[truth] >= threshold).mean().round(4),
            **estimates,
        }
    )


def recall_at(truth: Labels, risk: Risks, budgets: Sequence[float]) -> Risks:
    """Posts of equal risk share what is left of a budget evenly, so their order does not matter."""
    _, level, posts = np.unique(-risk, return_inverse=True, return_counts=True)
    found = np.bincount(level, truth).cumsum() / truth.sum()
    return np.asarray(np.interp(budgets, np.append(0, posts.cumsum() / len(risk)), np.append(0, found)))


def _calibration_error(truth: Labels, risk: Risks) -> float:
    """The mean gap between the risk and the share of fake posts, over bins of equal width."""
    bins = np.minimum(risk * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    return float(abs(np.bincount(bins, risk - truth)).sum() / len(risk))


def _resamples(groups: Sequence[str | None]) -> list[NDArray[np.intp]]:
    """Draws whole groups, because the posts of one story are not independent."""
    _, story = np.unique(
        [f"g{group}" if group else f"p{i}" for i, group in enumerate(groups)], return_inverse=True
    )
    random, count, rows = np.random.default_rng(0), story.max() + 1, np.arange(len(groups))
    draws = (np.bincount(random.integers(count, size=count), minlength=count) for _ in range(_RESAMPLES))
    return [rows.repeat(times[story]) for times in draws]


_STATISTICS: dict[str, Callable[[Labels, Risks], float]] = {
    "auc": lambda truth, risk: float(roc_auc_score(truth, risk)),
    "accuracy": lambda truth, risk: float((truth == (risk >= 0.5)).mean()),
    "f1": lambda truth, risk: float(2 * (truth & (risk >= 0.5)).sum() / (truth.sum() + (risk >= 0.5).sum())),
    "calibration_error": _calibration_error,
}
