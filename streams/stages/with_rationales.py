"""Adds the student's rationale to `unverified` events. Whatever the student does, the label stands."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

import structlog

from streams.core.events import Escalation, LabelEvent
from streams.core.post import Content
from streams.core.verdict import Rationale
from streams.metrics import RATIONALES
from streams.stages.stage import Output
from streams.stages.verify import Verify

# The verifier is shedding load, which the student must not slow.
_BACKLOG = {"waited_too_long", "over_budget"}

log = structlog.get_logger()


@dataclass(frozen=True)
class WithRationales:
    verify: Verify
    write_rationale: Callable[[str, Content, str], Awaitable[Rationale | None]]
    """Of a post's id, its content and the claim that was checked."""
    seconds: float

    async def __call__(self, escalations: Sequence[Escalation]) -> list[list[Output]]:
        checked = zip(escalations, await self.verify(escalations), strict=True)
        events = await asyncio.gather(*(self._add(post.content, event) for post, (event,) in checked))
        return [[event] for event in events]

    async def _add(self, content: Content, event: Output) -> LabelEvent:
        assert isinstance(event, LabelEvent)
        if event.label != "unverified" or event.reason in _BACKLOG or not event.verdict:
            return event
        try:
            async with asyncio.timeout(self.seconds):
                rationale = await self.write_rationale(event.post_id, content, event.verdict.claim)
        except Exception as error:  # noqa: BLE001 - Even a bug here must not cost the label.
            RATIONALES.labels("late" if isinstance(error, TimeoutError) else "failed").inc()
            log.warning("no rationale", content_hash=event.content_hash, cause=type(error).__name__)
            return event
        RATIONALES.labels("written").inc(bool(rationale))
        return event.model_copy(update={"rationale": rationale})
