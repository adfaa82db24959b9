"""An erased post that still waits for its check is not read, and goes to no outside service."""

from collections.abc import Sequence
from dataclasses import dataclass

from streams.core.events import Escalation
from streams.database.connection import Database
from streams.database.erasures import Erased
from streams.stages.stage import Outcome, Stage


@dataclass(frozen=True)
class WithoutErased:
    verify: Stage[Escalation]
    database: Database

    async def __call__(self, escalations: Sequence[Escalation]) -> list[Outcome]:
        erased = await self.database.read(Erased.concerning, [each.event for each in escalations])
        checked = iter(
            await self.verify([each for each in escalations if not erased.covers_event(each.event)])
        )
        return [
            [each.event.verified("low_risk", reason="withdrawn", evidence=None, matches=(), verdict=None)]
            if erased.covers_event(each.event)
            else next(checked)
            for each in escalations
        ]
