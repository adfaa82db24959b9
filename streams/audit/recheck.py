"""Sends past posts to the verifier again, where the evidence has changed in a way that bears on them."""

import asyncio
import math
from collections.abc import AsyncIterable, AsyncIterator, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, select

from streams.audit.evidence_changes import EvidenceChanges, RecheckReason, StaleLabel
from streams.audit.originals import OriginalPosts, WhyMissing, is_private
from streams.core.concurrency import image_pool, one_ahead, run_concurrently, run_in
from streams.core.events import Escalation, LabelEvent, SkippedImage
from streams.core.evidence import Match
from streams.core.fields import Frozen, digest, key_of
from streams.core.post import Content, Post
from streams.database.connection import Database, insert_new
from streams.database.events import is_standing, is_undecided, read_events
from streams.database.tables import events, rechecks
from streams.evidence.index import Index
from streams.kafka.records import Message, write_output
from streams.kafka.sending import send_messages
from streams.queue.items import QUEUED
from streams.queue.state_store import load_states
from streams.stages.retry import retry_on_outage
from streams.stages.screen import escalation_of

_IMAGE_LOST = "it is gone or has changed since the post was screened"
_FEW_EVENTS = 5000
_POSTS_READ_AT_ONCE = 32
_SENT_AT_ONCE, _BYTES_AT_ONCE = 500, 8 * 2**20


class RecheckResult(Frozen):
    post_id: str
    label: str
    why: RecheckReason | Literal["reported"]
    evidence: tuple[str, ...]
    outcome: Literal["sent", "already_sent", WhyMissing]


class _Due(NamedTuple):
    stale: StaleLabel
    escalation: Message | WhyMissing


async def undecided_events(
    database: Database, *conditions: ColumnElement[bool], newest_first: bool = False
) -> AsyncIterator[list[LabelEvent]]:
    """The events that stand for posts which no decision covers, in pages."""
    async for page in read_events(
        database, is_standing(), is_undecided(), *conditions, newest_first=newest_first
    ):
        yield await database.read(_as_queued, [stored.event for stored in page])


def _as_queued(connection: Connection, standing: Sequence[LabelEvent]) -> list[LabelEvent]:
    """A queued post may have been reported, or have become a trend's example, in another of its events."""
    states = load_states(connection, [key_of(e.post_id) for e in standing if e.label in QUEUED]).values()
    demanded = {e.event_id: e for state in states if (e := state.latest) and e.needs_full_check}
    return [demanded.get(event.event_id, event) for event in standing]


def are_few(connection: Connection, since: datetime) -> bool:
    """Whether the models can compare every post since then in about half a minute."""
    return (
        connection.scalar(
            select(events.c.id).where(events.c.labeled_at >= since).offset(_FEW_EVENTS).limit(1)
        )
        is None
    )


class Rechecker:
    """`most_with_images` limits the posts whose images are fetched only to see whether they match."""

    def __init__(
        self, originals: OriginalPosts, database: Database, index: Index, most_with_images: float = math.inf
    ) -> None:
        self._originals, self._database, self._index = originals, database, index
        self._images_left = most_with_images
        self.posts_gone = 0
        """Versions that could not be compared with the evidence, because the posts topic has dropped them."""
        self.images_gone = 0
        """Versions that were compared without their images."""

    async def send_stale(
        self, pages: AsyncIterable[Sequence[LabelEvent]], changes: EvidenceChanges
    ) -> AsyncIterator[RecheckResult]:
        concerned = (await asyncio.to_thread(list, filter(changes.needs_post, page)) async for page in pages)
        async for page in one_ahead(concerned):
            async for result in self._send_all(self._stale(page, changes)):
                yield result

    async def send(self, stale: Sequence[StaleLabel]) -> list[RecheckResult]:
        """Sends these without comparing them."""

        async def due() -> AsyncIterator[_Due]:
            by_post = {each.event.post_id: each for each in stale}
            async for batch in self._originals.posts(each.event for each in stale):
                public = [(event, post) for event, post in batch if not is_private(post)]
                for (event, post), content in zip(
                    public, await self._originals.contents(public), strict=True
                ):
                    yield await asyncio.to_thread(self._prepare, by_post[event.post_id], post, content)

        return [result async for result in self._send_all(due())]

    async def _stale(self, concerned: Sequence[LabelEvent], changes: EvidenceChanges) -> AsyncIterator[_Due]:
        async for likely in self._likely(concerned, changes):
            for due in filter(
                None, await run_concurrently(*(self._compare(*each, changes) for each in likely))
            ):
                yield due

    async def _likely(
        self, concerned: Sequence[LabelEvent], changes: EvidenceChanges
    ) -> AsyncIterator[list[tuple[LabelEvent, Post | None]]]:
        """Those that the models must compare, enough at a time to keep the cores busy."""
        likely = []
        async for batch in self._originals.posts(concerned):
            for event, post in batch:
                self.posts_gone += post is None
                if self._is_likely(event, post, changes):
                    likely.append((event, post))
                if len(likely) == _POSTS_READ_AT_ONCE:
                    yield likely
                    likely = []
        yield likely

    def _is_likely(self, event: LabelEvent, post: Post | None, changes: EvidenceChanges) -> bool:
        if is_private(post):
            return False
        self._images_left -= bool(post and post.images)
        compared = post.model_copy(update={"images": ()}) if post and self._images_left < 0 else post
        return changes.may_match(event, compared) or bool(changes.find_stale(event))

    async def _compare(self, event: LabelEvent, post: Post | None, changes: EvidenceChanges) -> _Due | None:
        [content] = await self._originals.contents([(event, post)])
        self.images_gone += content in ("image_gone", "image_changed")

        def compare() -> _Due | None:
            known = content if isinstance(content, Content) else _without_images(post)
            stale = changes.find_stale(event, known, is_whole=known is content)
            return self._prepare(stale, post, content) if stale else None

        return await run_in(image_pool(), compare)

    def _prepare(self, stale: StaleLabel, post: Post | None, content: Content | WhyMissing) -> _Due:
        if post and (isinstance(content, Content) or _can_do_without_images(stale, post)):
            escalation = escalate_again(stale.event, self._id_of(stale.event), post, content, self._index)
            return _Due(stale, write_output(escalation, self._originals.cluster.topics))
        return _Due(stale, "post_gone" if isinstance(content, Content) else content)

    async def _send_all(self, due: AsyncIterable[_Due]) -> AsyncIterator[RecheckResult]:
        waiting, size = list[_Due](), 0
        async for each in due:
            waiting.append(each)
            size += len(each.escalation.value or b"") if isinstance(each.escalation, Message) else 0
            if len(waiting) == _SENT_AT_ONCE or size > _BYTES_AT_ONCE:
                for result in await self._send(waiting):
                    yield result
                waiting, size = [], 0
        for result in await self._send(waiting) if waiting else ():
            yield result

    async def _send(self, due: Sequence[_Due]) -> list[RecheckResult]:
        """A post that has been edited, deleted or erased since it was read is left out."""
        latest, sent = await self._database.read(self._progress, [each.stale.event for each in due])
        results, messages = [], dict[str, Message]()
        for stale, escalation in (each for each in due if each.stale.event.event_id in latest):
            event, id = stale.event, self._id_of(stale.event)
            if id not in sent and isinstance(escalation, Message):
                messages[id] = escalation
            outcome = "already_sent" if id in sent else "sent" if id in messages else escalation
            results.append(
                RecheckResult(
                    post_id=event.post_id,
                    label=event.label,
                    why=stale.why,
                    evidence=stale.evidence,
                    outcome=outcome,
                )
            )
        if messages:
            await send_messages(self._originals.cluster, messages.values())
            rows = [{"event_id": id, "sent_at": datetime.now(UTC)} for id in messages]
            await retry_on_outage(lambda: self._database.write(insert_new, rechecks, rows))
        return results

    def _progress(self, connection: Connection, stale: Sequence[LabelEvent]) -> tuple[set[str], set[str]]:
        """The ids of their posts' latest events, and of those of their rechecks that have been sent."""
        states = load_states(connection, [key_of(event.post_id) for event in stale])
        latest = {state.latest.event_id for state in states.values() if state.latest}
        sent = select(rechecks.c.event_id).where(rechecks.c.event_id.in_(list(map(self._id_of, stale))))
        return latest, set(connection.scalars(sent))

    def _id_of(self, event: LabelEvent) -> str:
        return digest("recheck", event.event_id, self._index.version or "")


def escalate_again(
    event: LabelEvent,
    id: str,
    post: Post,
    content: Content | WhyMissing,
    index: Index,
    cause: str = "recheck",
) -> Escalation:
    """Its event is not published. It gives the verdict a new id, and restarts `max_wait_hours`."""
    skipped, by_lost_images, content_hash = event.skipped_images, list[Match](), event.content_hash
    if not isinstance(content, Content):
        # Whether an image is gone for good, an image retry finds out.
        lost = partial(SkippedImage, reason=_IMAGE_LOST, temporary=content == "image_gone")
        skipped = tuple(lost(index=place) for place in range(len(post.images)))
        content, by_lost_images = _without_images(post), _by_images(event)
    elif event.awaits_images and len(content.images) == len(post.images):
        skipped, content_hash = (), content.hash
    afresh = {
        "event_id": id,
        "content_hash": content_hash,
        "stage": "screen",
        "label": "escalated",
        "reason": cause,
        "cause": cause,
        "labeled_at": datetime.now(UTC),
        "evidence": index.version,
        "matches": tuple(by_lost_images),
        "skipped_images": skipped,
    }
    return escalation_of(event.without_words().model_copy(update=afresh), post, content, index)


def _without_images(post: Post | None) -> Content:
    return Content(text=post.text, attached_text=post.attached_text) if post else Content()


def _by_images(event: LabelEvent) -> list[Match]:
    """The matches that keep the post in the queue, and that its text alone cannot give."""
    return [m for m in event.matches if event.label in QUEUED and m.is_by_image and not m.claim_id]


def _can_do_without_images(stale: StaleLabel, post: Post) -> bool:
    """A label that rests on an image stands, unless the evidence for that image has changed."""
    if by_images := _by_images(stale.event):
        return stale.why in {"withdrawn", "revised"} and any(m.id in stale.evidence for m in by_images)
    is_by_own_check = any(match.is_by_image for match in stale.event.matches if match.claim_id)
    return bool((post.text + post.attached_text).strip()) and not is_by_own_check
