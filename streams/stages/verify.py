"""The verify stage: each escalation ends as one `verify` event."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from streams.core.events import Escalation
from streams.evidence.store import EvidenceStore
from streams.ragar.reasoner import Conclusion
from streams.ragar.verdict_cache import VerdictCache
from streams.ragar.verifier import Finding, Verifier
from streams.stages.stage import Output

_TOO_LATE = Conclusion("unverified", "Not checked: the post waited past max_wait_hours.", "waited_too_long")


@dataclass(frozen=True)
class Verify:
    verifier: Verifier
    cache: VerdictCache
    store: EvidenceStore
    max_wait: timedelta

    async def __call__(self, escalations: Sequence[Escalation]) -> list[list[Output]]:
        findings = await asyncio.gather(*map(self._check, escalations))
        return [
            [escalation.event.verified(**dict(found))]
            for escalation, found in zip(escalations, findings, strict=True)
        ]

    async def _check(self, escalation: Escalation) -> Finding:
        screened = escalation.event
        if datetime.now(UTC) - screened.labeled_at > self.max_wait:
            return self.verifier.finding(_TOO_LATE, evidence=screened.evidence, matches=screened.matches)
        index = await asyncio.to_thread(self.store.current)
        day = escalation.created_at.date() if escalation.created_at else None
        return await self.cache.check(escalation.content, day, index)
