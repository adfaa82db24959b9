"""The verify stage: each escalation ends as one `verify` event."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from streams.core.events import Escalation
from streams.evidence.store import EvidenceStore
from streams.ragar.reasoner import Conclusion
from streams.ragar.verdict_cache import VerdictCache
from streams.ragar.verifier import Finding, Verifier
from streams.stages.stage import Output

_TOO_LATE = Conclusion("unverified", "Not checked: the post waited past max_wait_hours.", "waited_too_long")


class Verify:
    def __init__(
        self, verifier: Verifier, cache: VerdictCache, evidence_store: EvidenceStore, max_wait: timedelta
    ) -> None:
        self._verifier, self._cache, self._evidence_store, self._max_wait = (
            verifier,
            cache,
            evidence_store,
            max_wait,
        )

    async def __call__(self, escalations: Sequence[Escalation]) -> list[list[Output]]:
        findings = await asyncio.gather(*map(self._check, escalations))
        return [
            [
                escalation.event.verified(
                    found.label,
                    reason=found.reason,
                    evidence=found.evidence,
                    matches=found.matches,
                    verdict=found.verdict,
                )
            ]
            for escalation, found in zip(escalations, findings, strict=True)
        ]

    async def _check(self, escalation: Escalation) -> Finding:
        screened = escalation.event
        if datetime.now(UTC) - screened.labeled_at > self._max_wait:
            return self._verifier.finding(_TOO_LATE, evidence=screened.evidence, matches=screened.matches)
        index = await asyncio.to_thread(self._evidence_store.current)
        day = escalation.created_at.date() if escalation.created_at else None
        return await self._cache.check(escalation.content, day, index)
