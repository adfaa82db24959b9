"""What another model or threshold would have made of past posts. It writes nothing."""

from collections import Counter, defaultdict
from collections.abc import AsyncIterable, Callable, Iterable, Sequence
from dataclasses import dataclass

from streams.audit.originals import OriginalPosts, is_private
from streams.core.events import LabelEvent
from streams.core.failures import BadRecord
from streams.core.fields import Frozen
from streams.core.post import Content, Post, Source
from streams.core.score import Score
from streams.database.events import StoredEvent
from streams.stages.screen import ScreenModel, screen_label

_EXAMPLES_OF_EACH = 5


class Comparison(Frozen):
    """One version of a post. If it could not be compared, `now` is the cause."""

    post_id: str
    was: str
    now: str
    risk_was: float | None
    risk_now: float | None = None


class RescoreReport(Frozen):
    model: str
    threshold: float
    compared: int
    changed: int
    changes: dict[str, int]
    escalated_before: int
    escalated_after: int
    review_load_change: int
    refuted_now_missed: int
    not_compared: dict[str, int]
    examples: list[Comparison]


@dataclass(frozen=True)
class Rescorer:
    originals: OriginalPosts
    model: ScreenModel
    version: str
    threshold: float

    async def __call__(
        self, events: AsyncIterable[Iterable[StoredEvent]], progress: Callable[[int], object]
    ) -> RescoreReport:
        counts = _Counts()
        async for stored in events:
            chunk = [event for event, _ in stored]
            scored = (event for event in chunk if event.stage == "screen" and event.model)
            async for posts in self.originals.posts(scored):
                batch = [(event, post) for event, post in posts if not is_private(post)]
                contents = await self.originals.contents(batch)
                scores = iter(await self.model([c for c in contents if isinstance(c, Content)]))
                for (event, post), content in zip(batch, contents, strict=True):
                    counts.add(
                        event,
                        post,
                        self._with_threshold(next(scores)) if isinstance(content, Content) else content,
                    )
                progress(len(batch))
            counts.count_missed(chunk)
        return counts.report(self.version, self.threshold)

    def _with_threshold(self, score: Score | BadRecord) -> Score | str:
        if isinstance(score, BadRecord):
            return score.cause
        return score.model_copy(update={"threshold": self.threshold})


class _Counts:
    def __init__(self) -> None:
        self._moves = Counter[tuple[str, str]]()
        self._not_compared = Counter[str]()
        self._examples = defaultdict[tuple[str, str], list[Comparison]](list)
        self._no_longer_escalated: set[Source | None] = set()
        self._missed = 0

    def add(self, event: LabelEvent, post: Post | None, score: Score | str) -> None:
        """A text in place of the score says why there is none."""
        now: str
        if isinstance(score, str):
            now, risk = score, None
            self._not_compared[now] += 1
        else:
            # With the old matches, so that only the model's effect is measured.
            assert post
            now, risk = screen_label(score, event.matches, post)[0], score.risk
            self._moves[event.label, now] += 1
            if event.label == "escalated" != now:
                self._no_longer_escalated.add(event.source)
        if now != event.label and len(examples := self._examples[event.label, now]) < _EXAMPLES_OF_EACH:
            examples.append(
                Comparison(
                    post_id=event.post_id, was=event.label, now=now, risk_was=event.risk, risk_now=risk
                )
            )

    def count_missed(self, events: Sequence[LabelEvent]) -> None:
        """A verdict follows its screen event, which has been added by now."""
        for event in events:
            if event.stage == "verify" and event.source in self._no_longer_escalated:
                self._no_longer_escalated.remove(event.source)
                self._missed += event.label == "refuted"

    def report(self, model: str, threshold: float) -> RescoreReport:
        changes = {f"{was} -> {now}": count for (was, now), count in self._moves.most_common() if was != now}
        before = sum(count for (was, _), count in self._moves.items() if was == "escalated")
        after = sum(count for (_, now), count in self._moves.items() if now == "escalated")
        return RescoreReport(
            model=model,
            threshold=threshold,
            compared=self._moves.total(),
            changed=sum(changes.values()),
            changes=changes,
            escalated_before=before,
            escalated_after=after,
            review_load_change=after - before,
            refuted_now_missed=self._missed,
            not_compared=dict(self._not_compared),
            examples=[example for _, examples in sorted(self._examples.items()) for example in examples],
        )
