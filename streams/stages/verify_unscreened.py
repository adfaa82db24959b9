"""Takes posts to the verifier without screening them."""

import asyncio
from collections.abc import AsyncIterator, Iterable

from streams.core.events import Escalation, LabelEvent
from streams.core.fields import digest
from streams.core.post import IncomingPost, Post
from streams.intake.images import ImageLoader
from streams.stages.screen import escalation_of, label_unread
from streams.stages.stage import Output


async def escalate_all(
    posts: Iterable[Post], images: ImageLoader, read_private: bool
) -> AsyncIterator[list[Output]]:
    """An escalation for each post, except that a private or deleted one gets its usual label, unread."""
    for post in posts:
        yield [label_unread(IncomingPost(post), read_private) or await _escalate(post, images)]


async def _escalate(post: Post, images: ImageLoader) -> Escalation:
    content, skipped = await images.load(post)
    event = LabelEvent(
        event_id=digest("check", post.id, content.hash),
        post_id=post.id,
        author=post.author,
        content_hash=content.hash,
        stage="screen",
        label="escalated",
        skipped_images=skipped,
    )
    return await asyncio.to_thread(escalation_of, event, post, content)
