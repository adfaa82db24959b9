"""How well the verifier did on claims whose verdicts are known."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

from sklearn.metrics import f1_score

from streams.core.events import LabelEvent
from streams.core.verdict import VerdictLabel


def score_verdicts(
    truths: Sequence[VerdictLabel], events: Sequence[LabelEvent], calls: float, seconds: float
) -> dict[str, object]:
    """A share of nothing is None. `reasons` says why the others stayed unverified."""
    labels = ["unverified" if event.label == "low_risk" else event.label for event in events]
    pairs = list(zip(truths, labels, strict=True))
    macro_f1 = f1_score(truths, labels, labels=get_args(VerdictLabel), average="macro", zero_division=0)
    return {
        "claims": len(pairs),
        "macro_f1": round(float(macro_f1), 3),
        "decided": _share([label != "unverified" for label in labels]),
        "precision": _share([truth == label for truth, label in pairs if label != "unverified"]),
        "true_claims_refuted": _share([label == "refuted" for truth, label in pairs if truth == "supported"]),
        "calls_per_claim": round(calls / len(pairs), 2),
        "seconds_per_claim": round(seconds / len(pairs), 2),
        "reasons": dict(Counter(event.reason for event in events if event.reason).most_common()),
    }


def _share(outcomes: list[bool]) -> float | None:
    return round(sum(outcomes) / len(outcomes), 3) if outcomes else None
