"""The screen: scores every post, matches it against fact-checks, and escalates what needs checking."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from streams.core.concurrency import thread_pool
from streams.core.events import Escalation, LabelEvent, ScreenLabel, SkippedImage
from streams.core.evidence import Match
from streams.core.failures import BadRecord
from streams.core.fields import digest
from streams.core.post import Content, IncomingPost, Post, PrivatePosts
from streams.core.score import Score, triage
from streams.evidence.store import EvidenceStore
from streams.intake.decoding import scale_down
from streams.intake.images import ImageLoader
from streams.stages.stage import Outcome
from streams.text.language import languages_of

ScreenModel = Callable[[Sequence[Content]], Awaitable[list[Score | BadRecord]]]

# What an escalation's text and images may take of a broker's default 1 MB.
_ESCALATION_BYTES = 900_000


@dataclass(frozen=True)
class Screen:
    images: ImageLoader
    model: ScreenModel
    store: EvidenceStore
    private_posts: PrivatePosts = "unscored"

    async def __call__(self, batch: Sequence[IncomingPost]) -> list[Outcome]:
        unread = [label_unread(incoming, self.private_posts != "unscored") for incoming in batch]
        to_read = [post for post, event in zip(batch, unread, strict=True) if not event]
        scored = iter(await self._score_and_match(to_read))
        return [[event] if event else next(scored) for event in unread]

    async def _score_and_match(self, batch: Sequence[IncomingPost]) -> list[Outcome]:
        loaded = await self.images.load_all(incoming.post for incoming in batch)
        scores = await self.model([content for content, _ in loaded])

        def conclude() -> list[Outcome]:
            index = self.store.current()
            matches = thread_pool().map(index.screen_matches, [incoming.post for incoming in batch])
            return [
                score
                if isinstance(score, BadRecord)
                else _outputs(incoming, *post, score, found, index.version, self.private_posts)
                for incoming, post, score, found in zip(batch, loaded, scores, matches, strict=True)
            ]

        return await asyncio.to_thread(conclude)


def label_unread(incoming: IncomingPost, read_private: bool = False) -> LabelEvent | None:
    """Deleted and private posts are not read, and not even hashed."""
    if incoming.post.op == "delete":
        return _event(incoming, Content(), "retracted")
    if incoming.post.visibility == "private" and not read_private:
        return _event(incoming, Content(), "unscored", reason="private")
    return None


def _outputs(
    incoming: IncomingPost,
    content: Content,
    not_loaded: tuple[SkippedImage, ...],
    score: Score,
    matches: tuple[Match, ...],
    evidence: str | None,
    private_posts: PrivatePosts,
) -> Outcome:
    label, reason = triage(score, matches)
    if label == "escalated" and incoming.post.visibility == "private" and private_posts != "verify":
        # The verifier may ask outside services.
        label, reason = "unscored", "private"
    # The model counts only the images that it was given.
    given = sorted(set(range(len(incoming.post.images))) - {image.index for image in not_loaded})
    not_used = [SkippedImage(index=given[image.index], reason=image.reason) for image in score.skipped_images]
    event = _event(
        incoming,
        content,
        label,
        reason=reason,
        evidence=evidence,
        language=next(iter(languages_of(content.text)), None),
        matches=matches,
        skipped_images=sorted([*not_loaded, *not_used], key=lambda image: image.index),
        **score.model_dump(include={"model", "threshold", "risk", "similarity", "weights"}),
    )
    if label != "escalated":
        return [event]
    return [event, escalation_of(event, incoming.post, content)]


def escalation_of(event: LabelEvent, post: Post, content: Content) -> Escalation:
    return Escalation(event=event, content=shrink(content), created_at=post.created_at)


def shrink(content: Content) -> Content:
    """The content as an escalation carries it."""
    spare_bytes = _ESCALATION_BYTES - len(content.model_dump_json(exclude={"images"}).encode())
    return content.model_copy(update={"images": scale_down(content.images, spare_bytes * 3 // 4)})


def _event(incoming: IncomingPost, content: Content, label: ScreenLabel, **details: Any) -> LabelEvent:
    post, source, content_hash = incoming.post, incoming.source, content.hash
    record = source.model_dump_json() if source else digest(post.op, post.visibility, content_hash)
    return LabelEvent(
        event_id=digest("screen", post.id, record),
        post_id=post.id,
        content_hash=content_hash,
        stage="screen",
        label=label,
        source=source,
        revision=post.revision,
        **details,
    )
