"""A post that is deleted, erased or made private before its check ends goes to no further outside service."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from streams.core.concurrency import run_concurrently
from streams.core.events import Escalation, LabelEvent
from streams.stages.stage import Outcome, Stage

_LOOK_EVERY_SECONDS = 0.5


@dataclass(frozen=True)
class WithoutWithdrawn:
    verify: Stage[Escalation]
    is_withdrawn: Callable[[LabelEvent], Awaitable[bool]]

    async def __call__(self, escalations: Sequence[Escalation]) -> list[Outcome]:
        return await run_concurrently(*map(self._check, escalations))

    async def _check(self, escalation: Escalation) -> Outcome:
        checking = None
        try:
            while not await self.is_withdrawn(escalation.event):
                checking = checking or asyncio.ensure_future(self.verify([escalation]))
                if (await asyncio.wait([checking], timeout=_LOOK_EVERY_SECONDS))[0]:
                    return checking.result()[0]
        finally:
            if checking:
                checking.cancel()
                await asyncio.gather(checking, return_exceptions=True)
        return [
            escalation.event.verified("low_risk", reason="withdrawn", evidence=None, matches=(), verdict=None)
        ]
