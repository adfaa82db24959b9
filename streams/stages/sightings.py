"""What the screen tells the trends worker of a post."""

from datetime import timedelta

from streams.core.events import LabelEvent, author_of
from streams.core.fields import key_of
from streams.core.post import Content, Post
from streams.core.sighting import MOST_PICTURES, Sighting
from streams.evidence.fact_checks import as_codes
from streams.evidence.index import Index
from streams.vision.views import hashes_of
from streams.worthiness.score import main_claim

# An account's history, or a backfill, is not spreading now.
_OLDEST = timedelta(days=1)


def sighting_of(post: Post, event: LabelEvent, content: Content, index: Index | None) -> Sighting | None:
    """None, if there is nothing to count and no earlier version to take back. `index` is None if unread."""
    author = author_of(event)
    empty = Sighting(
        post=key_of(post.id),
        author=key_of(author) if author else None,
        content_hash=event.content_hash,
        seen_at=event.seen_at,
        screened_at=event.labeled_at,
        is_deleted=post.op == "delete",
    )
    is_old = min(post.created_at or event.seen_at, event.seen_at) < event.labeled_at - _OLDEST
    if index and not (event.is_private or is_old):
        claim, pictures = main_claim(content, index.likely_image_texts(content)), _pictures(content)
        if claim or pictures:
            words = (
                {"words": as_codes([claim.vector]).tobytes(), "worthiness": claim.worthiness} if claim else {}
            )
            return empty.model_copy(update={**words, "pictures": pictures})
    return empty if post.op != "create" or event.is_private else None


def _pictures(content: Content) -> tuple[bytes, ...]:
    """The hash of each image, and of any photo that is framed in one."""
    firsts = (hashes[0] for image in content.images for hashes in hashes_of(image) if hashes)
    return tuple(dict.fromkeys(firsts))[:MOST_PICTURES]
