"""Random `low_risk` posts to review. How many of them are fake tells how much is missed."""

import os

from pydantic import Field
from sqlalchemy import Connection, select

from streams.audit.originals import OriginalPosts, is_private
from streams.audit.report.figures import Period
from streams.core.events import LabelEvent, PostPreview
from streams.core.fields import Frozen, key_of
from streams.database.connection import Database, insert_new
from streams.database.events import StoredEvent, is_standing, is_undecided
from streams.database.tables import events, samples


class SampledPost(Frozen):
    post_id: str
    content_hash: str
    post: PostPreview | None = Field(description="Null if the posts topic no longer has it.")


async def draw_sample(
    database: Database, originals: OriginalPosts, period: Period, size: int
) -> list[SampledPost]:
    """Notes them in the database, so that only their decisions go into the estimate."""
    drawn = await database.read(_draw, period, size)
    public = [
        (event, post)
        async for batch in originals.posts(drawn)
        for event, post in batch
        if not is_private(post)
    ]
    rows = [{"post": key_of(event.post_id), "labeled_at": event.labeled_at} for event, _ in public]
    await database.write(insert_new, samples, rows)
    return [
        SampledPost(
            post_id=event.post_id, content_hash=event.content_hash, post=post and PostPreview.of(post, ())
        )
        for event, post in public
    ]


def _draw(connection: Connection, period: Period, size: int) -> list[LabelEvent]:
    """Keys are hashes, so those that follow a random one are a random sample.

    Posts that have been decided already are left out: someone chose to look at them.
    """
    wanted = select(events.c.body).where(
        period.holds(events.c.labeled_at), events.c.label == "low_risk", is_standing(), is_undecided()
    )
    start, bodies = os.urandom(16), list[bytes]()
    for side in events.c.post >= start, events.c.post < start:
        bodies += connection.scalars(wanted.where(side).order_by(events.c.post).limit(size - len(bodies)))
    return [StoredEvent.unpack(body).event for body in bodies]
