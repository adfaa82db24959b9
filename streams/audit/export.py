"""Writes moderators' decisions, with their posts, as a file that `train` reads."""

from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from sqlalchemy import Connection, select

from streams.audit.originals import OriginalPosts, is_private
from streams.core.events import LabelEvent
from streams.core.fields import digest
from streams.core.post import Content, LabelledPost, Post
from streams.database import tables
from streams.database.connection import Database
from streams.queue.decision import ModeratorDecision
from streams.queue.post_state import PostState
from streams.queue.state_store import each_state

POSTS, _IMAGES = "posts.jsonl", "images"


async def export_decisions(
    originals: OriginalPosts, database: Database, folder: Path
) -> AsyncIterator[tuple[str, str]]:
    """Gives each post that was decided by itself, with `exported` or the reason why it is left out."""
    states = await database.read(_decided_posts)
    decisions = {post_id: state.decisions[-1] for post_id, state in states.items()}
    current = originals.posts(state.events[-1] for state in states.values() if state.events)
    private = {e.post_id async for batch in current for e, post in batch if is_private(post)}

    decided = []
    for post_id, state in states.items():
        version = "private" if post_id in private else _decided_version(decisions[post_id], state.events)
        if isinstance(version, str):
            yield post_id, version
        else:
            decided.append(version)

    (folder / _IMAGES).mkdir(parents=True, exist_ok=True)
    with (folder / POSTS).open("w", encoding="utf-8") as file:
        async for batch in originals.posts(decided):
            for (event, post), content in zip(batch, await originals.contents(batch), strict=True):
                if is_private(post):
                    yield event.post_id, "private"
                elif post and isinstance(content, Content):
                    labelled = _labelled(post, _saved(content, folder), decisions[post.id], event)
                    file.write(f"{labelled.model_dump_json(exclude_defaults=True)}\n")
                    yield post.id, "exported"
                else:
                    yield event.post_id, str(content)


def _decided_posts(connection: Connection) -> dict[str, PostState]:
    column = tables.decisions.c.post
    keys = connection.scalars(select(column).where(column.is_not(None)).distinct()).all()
    states = (state for _, state in each_state(connection, keys))
    return {
        id: state for state in states if (id := state.decisions[-1].post_id) and state.decisions[-1].label
    }


def _decided_version(decision: ModeratorDecision, events: Sequence[LabelEvent]) -> LabelEvent | str:
    """The last event of the version that the moderator saw, or why it cannot be used."""
    if decision.label == "dismissed":
        return "dismissed"
    if events and events[-1].label == "retracted":
        return "deleted"
    seen = [event for event in events if decision.covers(event)]
    if not seen:
        return "version_unknown"
    return "private" if "private" in {seen[-1].reason, events[-1].reason} else seen[-1]


def _saved(content: Content, folder: Path) -> tuple[str, ...]:
    """The images become files, because their addresses will not last."""
    paths = tuple(f"{_IMAGES}/{digest(image)}" for image in content.images)
    for path, image in zip(paths, content.images, strict=True):
        (folder / path).write_bytes(image)
    return paths


def _labelled(
    post: Post, images: tuple[str, ...], decision: ModeratorDecision, event: LabelEvent
) -> LabelledPost:
    """Posts that match one fact-check are a group, which training keeps on one side of its split."""
    return LabelledPost.model_construct(
        id=post.id,
        text=post.text,
        attached_text=post.attached_text,
        images=images,
        created_at=post.created_at,
        lang=post.lang,
        label="fake" if decision.label == "fake" else "real",
        group=next((match.id for match in event.matches if not match.claim_id), None),
    )
