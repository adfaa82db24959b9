"""The verify stage: each escalation ends as one `verify` event."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from streams.core.events import Escalation, LabelEvent
from streams.evidence.matching.excerpts import sections_of
from streams.evidence.store import EvidenceStore
from streams.ragar.reasoner import Conclusion
from streams.ragar.verdict_cache import VerdictCache
from streams.ragar.verifier import Finding, Request, Verifier
from streams.stages.stage import Output

_NO_MATCH = Conclusion("low_risk", "It only resembles a fact-checked claim.", "no_match")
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
        screened, index = escalation.event, await asyncio.to_thread(self.store.current)
        covering = await asyncio.to_thread(index.matcher.covering, sections_of(escalation.content))
        is_match_only = _is_match_only(screened)
        # The second look comes first even for a late post, or a backlog would flood the queue.
        if is_match_only and not covering:
            return self.verifier.finding(_NO_MATCH, evidence=index.version)
        if datetime.now(UTC) - screened.labeled_at > self.max_wait:
            matches = [candidate.as_match() for candidate in covering]
            return self.verifier.finding(_TOO_LATE, evidence=index.version, matches=matches)
        day = escalation.created_at.date() if escalation.created_at else None
        return await self.cache.check(Request(escalation.content, day, index, is_match_only))


def _is_match_only(screened: LabelEvent) -> bool:
    if screened.risk is None:
        # A recheck does not say why a post without a risk was first escalated.
        return screened.reason == "match"
    is_risky = screened.risk >= (screened.threshold or 0)
    return screened.reason in {"match", "recheck"} and not is_risky
