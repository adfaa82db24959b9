"""Sends past posts to the verifier again, where the evidence has changed in a way that bears on them."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Sequence
from datetime import UTC, datetime
from typing import Literal

from streams.audit.evidence_changes import EvidenceChanges, RecheckReason, StaleLabel
from streams.audit.history import decision_covers, decisions_by_post, events_of
from streams.audit.originals import OriginalPosts, is_private
from streams.audit.replay import StoredEvent
from streams.core.concurrency import image_pool, run_concurrently, run_in
from streams.core.events import Escalation, LabelEvent, SkippedImage
from streams.core.evidence import Match
from streams.core.failures import Report
from streams.core.fields import Frozen, digest
from streams.core.post import Content, Post
from streams.kafka.reading.lookup import records_of
from streams.kafka.records import read_escalation, write_output
from streams.stages.screen import escalation_of

_IMAGE_LOST = "it is gone or has changed since the post was screened"


class RecheckResult(Frozen):
    post_id: str
    label: str
    why: RecheckReason
    evidence: tuple[str, ...]
    outcome: Literal["sent", "already_sent", "post_gone", "image_gone", "image_changed"]


class Rechecker:
    def __init__(self, originals: OriginalPosts, changes: EvidenceChanges, report: Report) -> None:
        self._originals, self._changes, self._report = originals, changes, report
        self._cluster = originals.cluster
        self.posts_gone = 0
        """Versions that could not be compared with the evidence, because the posts topic has dropped them."""
        self.images_gone = 0
        """Versions that were compared without their images."""

    async def __call__(self, events: AsyncIterable[Iterable[StoredEvent]]) -> AsyncIterator[RecheckResult]:
        stale = await self._still_current([each async for each in self._stale(events)])
        waiting = await self._sent_before([each.event for each in stale.values()])
        async with self._cluster.producer() as producer:
            async for batch in self._originals.posts(each.event for each in stale.values()):
                for (event, post), content in zip(batch, await self._originals.contents(batch), strict=True):
                    each = stale[event.post_id]
                    outcome: str
                    if self._id_of(event) in waiting:
                        outcome = "already_sent"
                    elif post and (isinstance(content, Content) or _can_do_without_images(each, post)):
                        escalation = await asyncio.to_thread(self._escalation, event, post, content)
                        message = write_output(escalation, self._cluster.topics)
                        async with self._cluster.with_timeout():
                            await producer.send_and_wait(message.topic, message.value, message.key)
                        outcome = "sent"
                    else:
                        outcome = str(content)
                    yield RecheckResult(
                        post_id=event.post_id,
                        label=event.label,
                        why=each.why,
                        evidence=each.evidence,
                        outcome=outcome,
                    )

    async def _stale(self, events: AsyncIterable[Iterable[StoredEvent]]) -> AsyncIterator[StaleLabel]:
        async for stored in events:
            async for batch in self._originals.posts(e for e, _ in stored if self._changes.may_concern(e)):
                public = [(event, post) for event, post in batch if not is_private(post)]
                for stale in await run_concurrently(*(self._find_stale(*each) for each in public)):
                    if stale:
                        yield stale

    async def _find_stale(self, event: LabelEvent, post: Post | None) -> StaleLabel | None:
        [content] = await self._originals.contents([(event, post)])
        self.posts_gone += post is None
        self.images_gone += content in ("image_gone", "image_changed")
        if isinstance(content, Content):
            return await run_in(image_pool(), self._changes.find_stale, event, content, True)
        return await run_in(image_pool(), self._changes.find_stale, event, _without_images(post), False)

    async def _still_current(self, stale: Sequence[StaleLabel]) -> dict[str, StaleLabel]:
        """Those that are still current and undecided. A delete may lie outside the time range."""
        events = await events_of(self._cluster, {each.event.post_id for each in stale}, self._report)
        decisions = await decisions_by_post(self._cluster)
        return {
            each.event.post_id: each
            for each in stale
            if events[each.event.post_id][-1:] == [each.event]
            and not any(decision_covers(d, each.event) for d in decisions.get(each.event.post_id, ()))
        }

    async def _sent_before(self, events: Sequence[LabelEvent]) -> set[str]:
        keys = {event.content_hash.encode() for event in events}
        sent = (
            read_escalation(r)
            async for r in records_of(self._cluster, self._cluster.topics.escalations, keys)
        )
        return {escalation.event.event_id async for escalation in sent if isinstance(escalation, Escalation)}

    def _id_of(self, event: LabelEvent) -> str:
        return digest("recheck", event.event_id, self._changes.index.version or "")

    def _escalation(self, event: LabelEvent, post: Post, content: Content | str) -> Escalation:
        """Its event is not published. It gives the verdict a new id, and restarts `max_wait_hours`."""
        index, skipped, by_lost_images = self._changes.index, event.skipped_images, list[Match]()
        if not isinstance(content, Content):
            content, by_lost_images = _without_images(post), _by_images(event)
            skipped = tuple(
                SkippedImage(index=index, reason=_IMAGE_LOST) for index in range(len(post.images))
            )
        afresh = {
            "event_id": self._id_of(event),
            "stage": "screen",
            "label": "escalated",
            "reason": "recheck",
            "labeled_at": datetime.now(UTC),
            "evidence": index.version,
            "matches": (*index.screen_matches(content), *by_lost_images),
            "skipped_images": skipped,
            "verdict": None,
        }
        return escalation_of(event.model_copy(update=afresh), post, content, index)


def _without_images(post: Post | None) -> Content:
    return Content(text=post.text, attached_text=post.attached_text) if post else Content()


def _by_images(event: LabelEvent) -> list[Match]:
    """The matches that keep the post in the queue, and that its text alone cannot give."""
    is_queued = event.label in {"refuted", "unverified"}
    return [match for match in event.matches if is_queued and match.is_by_image]


def _can_do_without_images(stale: StaleLabel, post: Post) -> bool:
    """A label that rests on an image stands, unless the evidence for that image has changed."""
    if by_images := _by_images(stale.event):
        return stale.why in {"withdrawn", "revised"} and any(m.id in stale.evidence for m in by_images)
    return bool((post.text + post.attached_text).strip())
