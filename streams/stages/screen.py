"""The screen: scores every post, matches it against fact-checks, and escalates what needs checking."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from streams.core.concurrency import image_pool, run_in, thread_pool
from streams.core.events import Escalation, LabelEvent, PostPreview, ScreenLabel, SkippedImage
from streams.core.evidence import Match
from streams.core.failures import BadRecord
from streams.core.fields import digest
from streams.core.post import Content, IncomingPost, Post, PrivatePosts
from streams.core.score import Score
from streams.core.sighting import Sighting
from streams.evidence.index import Index
from streams.evidence.store import EvidenceStore
from streams.intake.decoding import is_animated, scale_down
from streams.intake.images import ImageLoader
from streams.stages.sightings import sighting_of
from streams.stages.stage import Outcome
from streams.text.language import languages_of
from streams.worthiness.score import has_nothing_to_check

ScreenModel = Callable[[Sequence[Content]], Awaitable[list[Score | BadRecord]]]

# What an escalation's text and images may take of a broker's default 1 MB.
_ESCALATION_BYTES = 900_000
_CUT_SHORT = "in part: the post's images have more words than are read, so its smallest were left out"


@dataclass(frozen=True)
class Screen:
    images: ImageLoader
    model: ScreenModel
    store: EvidenceStore
    private_posts: PrivatePosts = "unscored"
    sends_sightings: bool = False

    async def __call__(self, batch: Sequence[IncomingPost]) -> list[Outcome]:
        unread = [label_unread(incoming, self.private_posts != "unscored") for incoming in batch]
        to_read = [post for post, event in zip(batch, unread, strict=True) if not event]
        scored = iter(await self._score_and_match(to_read))
        return [
            [event, *self._sightings(incoming, event, Content(), None)] if event else next(scored)
            for incoming, event in zip(batch, unread, strict=True)
        ]

    async def _score_and_match(self, batch: Sequence[IncomingPost]) -> list[Outcome]:
        loaded = await self.images.load_all(incoming.post for incoming in batch)
        contents = [content for content, _ in loaded]
        index = await asyncio.to_thread(self.store.current)
        matching = [run_in(_pool_for(content), index.screen_matches, content) for content in contents]
        scores, matches = await asyncio.gather(self.model(contents), asyncio.gather(*matching))
        return await asyncio.gather(
            *(
                run_in(_pool_for(post[0]), self._outcome, incoming, *post, score, found, index)
                for incoming, post, score, found in zip(batch, loaded, scores, matches, strict=True)
            )
        )

    def _outcome(
        self,
        incoming: IncomingPost,
        content: Content,
        not_loaded: tuple[SkippedImage, ...],
        score: Score | BadRecord,
        matches: tuple[Match, ...],
        index: Index,
    ) -> Outcome:
        if isinstance(score, BadRecord):
            return score
        event = _scored_event(incoming, content, not_loaded, score, matches, index, self.private_posts)
        escalations = (
            [escalation_of(event, incoming.post, content, index)] if event.label == "escalated" else []
        )
        return [event, *escalations, *self._sightings(incoming, event, content, index)]

    def _sightings(
        self, incoming: IncomingPost, event: LabelEvent, content: Content, index: Index | None
    ) -> list[Sighting]:
        sighting = self.sends_sightings and sighting_of(incoming.post, event, content, index)
        return [sighting] if sighting else []


def screen_label(score: Score, matches: Sequence[Match], post: Post) -> tuple[ScreenLabel, str | None]:
    """With its reason. A risk only chooses what gets checked: it never calls a post false."""
    if matches:
        return "escalated", "match"
    if post.reported:
        return "escalated", "reported"
    if score.risk is None:
        return "unscored", score.unscored
    if score.risk < score.threshold:
        return "low_risk", None
    return ("low_risk", "no_claim") if has_nothing_to_check(post) else ("escalated", "risk")


def _pool_for(content: Content) -> ThreadPoolExecutor:
    return image_pool() if content.images else thread_pool()


def label_unread(incoming: IncomingPost, read_private: bool = False) -> LabelEvent | None:
    """Deleted and private posts are not read, and not even hashed."""
    if incoming.post.op == "delete":
        return _event(incoming, Content(), "retracted")
    if incoming.post.visibility == "private" and not read_private:
        return _event(incoming, Content(), "unscored", reason="private")
    return None


def _scored_event(
    incoming: IncomingPost,
    content: Content,
    not_loaded: tuple[SkippedImage, ...],
    score: Score,
    matches: tuple[Match, ...],
    index: Index,
    private_posts: PrivatePosts,
) -> LabelEvent:
    label, reason = screen_label(score, matches, incoming.post)
    if label == "escalated" and incoming.post.visibility == "private" and private_posts != "verify":
        # The verifier may ask outside services.
        label, reason = "unscored", "private"
    # The model counts only the images that it was given.
    given = sorted(set(range(len(incoming.post.images))) - {image.index for image in not_loaded})
    not_used = [SkippedImage(index=given[image.index], reason=image.reason) for image in score.skipped_images]
    cut_short = index.reader.cut_short(content.images) if index.has_fact_checks else []
    not_used += [SkippedImage(index=given[place], reason=_CUT_SHORT, in_part=True) for place in cut_short]
    return _event(
        incoming,
        content,
        label,
        reason=reason,
        post_hash=incoming.post.hash if incoming.post.images else None,
        evidence=index.version,
        language=next(iter(languages_of(content.text)), None),
        matches=matches,
        skipped_images=sorted([*not_loaded, *not_used], key=lambda image: image.index),
        **score.model_dump(include={"model", "threshold", "risk", "similarity", "weights"}),
    )


def escalation_of(event: LabelEvent, post: Post, content: Content, index: Index | None = None) -> Escalation:
    """With fact-checks in the index, the images that the gate left out are read too, at their full size."""
    reading = index.reader.read_likely_first(content.images) if index and index.has_fact_checks else None
    image_texts = reading.texts if reading else ()
    preview = PostPreview.of(post, image_texts)
    carried = shrink(content, "".join(image_texts) + preview.model_dump_json())
    is_missing = len(carried.images) < len(post.images) or any(map(is_animated, content.hashed_images))
    return Escalation(
        event=event,
        content=carried,
        created_at=post.created_at,
        post=preview,
        image_texts=reading.texts if reading else None,
        has_unread_images=is_missing or bool(reading and not reading.is_whole),
    )


def shrink(content: Content, beside: str = "") -> Content:
    """The content as an escalation carries it, with room for the text `beside` it."""
    used = len(content.model_dump_json(exclude={"images"}).encode()) + len(beside.encode())
    images = scale_down(content.images, (_ESCALATION_BYTES - used) * 3 // 4)
    return Content(text=content.text, attached_text=content.attached_text, images=images)


def _event(incoming: IncomingPost, content: Content, label: ScreenLabel, **details: Any) -> LabelEvent:
    post, source, content_hash = incoming.post, incoming.source, content.hash
    record = source.model_dump_json() if source else digest(post.op, post.visibility, content_hash)
    return LabelEvent(
        event_id=digest("screen", post.id, record),
        post_id=post.id,
        author=post.author,
        content_hash=content_hash,
        is_edit=post.op == "update",
        is_private=post.visibility == "private",
        is_reported=post.reported,
        stage="screen",
        label=label,
        source=source,
        revision=post.revision,
        **details,
    )
