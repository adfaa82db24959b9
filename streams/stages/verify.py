"""The verify stage: each escalation ends as one `verify` event."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from streams.core.concurrency import image_pool, run_in
from streams.core.events import Escalation, LabelEvent
from streams.evidence.store import EvidenceStore
from streams.ragar.reasoner import Conclusion
from streams.ragar.verdict_cache import VerdictCache
from streams.ragar.verifier import NO_MATCH, Finding, Request, Result, Verifier
from streams.stages.stage import Output

_TOO_LATE = Conclusion("unverified", "Not checked: the post waited past max_wait_hours.", "waited_too_long")
_IMAGE_LOST = Conclusion(
    "unverified",
    "The image that matched is gone or has changed, so it was not checked again.",
    "unread_image",
)


@dataclass(frozen=True)
class Verify:
    verifier: Verifier
    cache: VerdictCache
    store: EvidenceStore
    max_wait: timedelta

    async def __call__(self, escalations: Sequence[Escalation]) -> list[list[Output]]:
        findings = await asyncio.gather(*map(self._check, escalations))
        return [
            [escalation.event.verified(**dict(found), post=escalation.post)]
            for escalation, found in zip(escalations, findings, strict=True)
        ]

    async def _check(self, escalation: Escalation) -> Finding:
        screened, index = escalation.event, await asyncio.to_thread(self.store.current)
        is_late = datetime.now(UTC) - screened.labeled_at > self.max_wait
        content, image_texts, is_whole = escalation.content, escalation.image_texts, True
        if image_texts is None and self.verifier.has_sources(index) and not is_late:
            image_texts, is_whole = await run_in(image_pool(), index.reader.read, content.images)
        request = Request(
            content=content,
            image_texts=image_texts or (),
            has_unread_images=escalation.has_unread_images or not is_whole,
            day=escalation.created_at.date() if escalation.created_at else None,
            index=index,
            confirmed=await asyncio.to_thread(index.confirm, content, image_texts or ()),
            is_match_only=_is_match_only(screened),
            is_spreading=bool(screened.trend),
        )
        # The second look comes first even for a late post, or a backlog would flood the queue.
        if request.is_match_only and not request.confirmed.matches:
            found = self.verifier.finding(Result(NO_MATCH), index.version)
        elif is_late:
            found = self.verifier.finding(Result(_TOO_LATE), index.version, request.confirmed.matches)
        else:
            found = await self.cache.check(request, screened.post_id)
        # In a recheck, a post is not cleared because the image that matched is gone.
        if not content.images and (lost := [match for match in screened.matches if match.is_by_image]):
            if found.label == "low_risk":
                found = self.verifier.finding(Result(_IMAGE_LOST), index.version, found.matches)
            return found.model_copy(update={"matches": (*found.matches, *lost)})
        return found


def _is_match_only(screened: LabelEvent) -> bool:
    return screened.reason in {"match", "recheck"} and not (screened.is_risky or screened.needs_full_check)
