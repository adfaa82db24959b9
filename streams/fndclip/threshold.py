"""Setting a bundle's threshold from the share of posts that can be checked."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from streams.core.events import LabelEvent
from streams.core.failures import Refusal
from streams.fndclip.bundle import Bundle, write_bundle

_THRESHOLD = "## Threshold\n"


@dataclass
class TrafficSample:
    """Shares are of all its posts, scored or not, because that is what a rate of posts counts."""

    risks: list[float | None] = field(default_factory=list)
    checked_anyway: list[bool] = field(default_factory=list)

    def add(self, event: LabelEvent, *, is_spared: bool = False) -> None:
        """A post that `is_spared` is not escalated for any risk."""
        self.risks.append(None if is_spared else event.risk)
        self.checked_anyway.append(bool(event.matches) or event.is_reported)

    @property
    def posts(self) -> int:
        return len(self.risks)

    def calibrate(self, bundle: Bundle, share: float, out: Path) -> Bundle:
        scored = [risk for risk in self.risks if risk is not None]
        if share * len(scored) < 1:
            raise Refusal(
                f"too few posts: that share needs {1 / share:.0f} scored that have a claim or an image, "
                f"and there are {len(scored)}"
            )
        threshold = threshold_for(scored, share * self.posts)
        card = with_threshold(
            bundle.card, threshold, self.share_at_risk(threshold), f"a sample of {self.posts:,} posts"
        )
        return write_bundle(
            out, bundle.manifest.model_copy(update={"threshold": threshold}), bundle.weights, card
        )

    def share_at_risk(self, threshold: float) -> float:
        return sum(self._reach(threshold)) / self.posts

    def share_checked(self, threshold: float) -> float:
        """A post that matches a fact-check is checked whatever its risk."""
        return sum(map(any, zip(self._reach(threshold), self.checked_anyway, strict=True))) / self.posts

    def _reach(self, threshold: float) -> list[bool]:
        return [risk is not None and risk >= threshold for risk in self.risks]


def threshold_for(risks: Sequence[float], count: float) -> float:
    """The threshold that the number of risks nearest to `count` reach. Equal risks cannot be parted."""
    values, copies = np.unique(risks, return_counts=True)
    reaching = np.append(copies[::-1].cumsum()[::-1], 0)
    # Half-way between two risks, so that a difference in the last digit moves no post across.
    between = (np.append(0, values) + np.append(values, 1)) / 2
    return round(float(between[::-1][abs(reaching[::-1] - count).argmin()]), 6)


def with_threshold(card: str, threshold: float, share: float, sample: str) -> str:
    """The threshold's section is the card's last, and is replaced."""
    rest = card.split(_THRESHOLD)[0].rstrip()
    return f"{rest}\n\n{_THRESHOLD}\n{threshold:g}, which {share:.1%} of {sample} reach.\n"
