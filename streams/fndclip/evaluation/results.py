"""Collects the screen's risks for labelled posts, and its worst mistakes."""

import heapq
from collections import Counter
from dataclasses import dataclass, field

from streams.core.events import LabelEvent
from streams.core.post import LabelledPost
from streams.fndclip.evaluation.measures import Measures, measure

_MISTAKES = 8


@dataclass(frozen=True, order=True)
class Mistake:
    error: float
    post: LabelledPost = field(compare=False)
    event: LabelEvent = field(compare=False)


class ScreenResults:
    def __init__(self) -> None:
        self.risks: list[float] = []
        self.fake: list[bool] = []
        self.unscored: Counter[str] = Counter()
        self._groups: list[str | None] = []
        self._worst: dict[bool, list[Mistake]] = {True: [], False: []}

    def add(self, post: LabelledPost, event: LabelEvent) -> None:
        if event.risk is None:
            self.unscored[event.reason or event.label] += 1
            return
        fake = post.label == "fake"
        self.risks.append(event.risk)
        self.fake.append(fake)
        self._groups.append(post.group)
        error, worst = abs(fake - event.risk), self._worst[fake]
        # Copies of one image would crowd out every other mistake.
        if error >= 0.5 and not any(post.images and post.images == known.post.images for known in worst):
            self._worst[fake] = heapq.nlargest(_MISTAKES, [*worst, Mistake(error, post, event)])

    def measures(self, threshold: float) -> Measures:
        return measure(self.risks, self.fake, self._groups, threshold)

    def mistakes(self, *, fake: bool) -> list[Mistake]:
        """The fake posts with the lowest risk, or the real ones with the highest."""
        return self._worst[fake]
