"""Limits the checks that run at once, and gives the next turn to the most urgent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from streams.core.concurrency import PriorityLimit
from streams.core.events import Escalation
from streams.core.liveness import not_stalled
from streams.stages.stage import Outcome, Stage


@dataclass(frozen=True)
class ByPriority:
    """An outage ends the turn, so a post that keeps failing holds up no other."""

    verify: Stage[Escalation]
    limit: PriorityLimit
    priority_of: Callable[[Escalation], int]

    async def __call__(self, escalations: Sequence[Escalation]) -> Sequence[Outcome]:
        with not_stalled():
            await self.limit.acquire(min(map(self.priority_of, escalations)))
        try:
            return await self.verify(escalations)
        finally:
            self.limit.release()
