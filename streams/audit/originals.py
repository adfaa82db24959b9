"""The posts that past events were about, as the posts topic and the images' hosts have them today."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from streams.core.events import LabelEvent
from streams.core.post import Content, Post, Source
from streams.intake.images import ImageLoader
from streams.kafka.cluster import Cluster
from streams.kafka.reading.lookup import posts_at
from streams.kafka.records import PostReader

WhyMissing = Literal["post_gone", "image_gone", "image_changed"]

_BATCH = 16


def is_private(post: Post | None) -> bool:
    """Only the post can tell: a screened private post has ordinary events."""
    return post is not None and post.visibility == "private"


@dataclass(frozen=True)
class OriginalPosts:
    cluster: Cluster
    read_post: PostReader
    images: ImageLoader
    use_previews: bool = False
    """Whether an event's own preview stands in for a post that the topic has dropped."""

    async def posts(
        self, events: Iterable[LabelEvent]
    ) -> AsyncIterator[list[tuple[LabelEvent, Post | None]]]:
        """Each event with its post, in batches. None, if the posts topic no longer has it."""
        by_source = defaultdict[Source | None, list[LabelEvent]](list)
        for event in events:
            by_source[event.source].append(event)
        batch: list[tuple[LabelEvent, Post | None]] = [(e, self._preview(e)) for e in by_source[None]]
        async for source, post in posts_at(self.cluster, self.read_post, list(filter(None, by_source))):
            batch += [
                (e, post if post and post.id == e.post_id else self._preview(e)) for e in by_source[source]
            ]
            if len(batch) >= _BATCH:
                yield batch
                batch = []
        if batch:
            yield batch

    async def contents(self, batch: Sequence[tuple[LabelEvent, Post | None]]) -> list[Content | WhyMissing]:
        """Each post's content, if it still has the event's hash, or also has images that the event awaits."""
        return await asyncio.gather(*(self._content(event, post) for event, post in batch))

    def _preview(self, event: LabelEvent) -> Post | None:
        if not (self.use_previews and (shown := event.post)):
            return None
        fields = shown.model_dump(include={"text", "attached_text", "url", "visibility"})
        return Post(
            id=event.post_id,
            author=event.author,
            images=tuple(image or "" for image in shown.images),
            **fields,
        )

    async def _content(self, event: LabelEvent, post: Post | None) -> Content | WhyMissing:
        if not post:
            return "post_gone"
        content, skipped = await self.images.load(post)
        # The first release's hash did not cover attached text.
        if event.content_hash in {content.hash, content.model_copy(update={"attached_text": ""}).hash}:
            return content
        if event.awaits_images and event.post_hash == post.hash and len(skipped) < event.images_missing:
            return content
        if not post.images:
            return "post_gone"  # The settings now read another text from its record.
        was_skipped = {image.index for image in event.skipped_images}
        return "image_gone" if any(image.index not in was_skipped for image in skipped) else "image_changed"
