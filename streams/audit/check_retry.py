"""Sends posts to the verifier when there is room: examples of trends, and posts whose check was not made."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from streams.audit.originals import OriginalPosts, is_private
from streams.audit.recheck import escalate_again
from streams.audit.retry_sender import Outputs
from streams.core.fields import digest, key_of
from streams.database.connection import Database
from streams.evidence.store import EvidenceStore
from streams.kafka.reading.ranges import group_health
from streams.kafka.records import Message, write_output
from streams.queue.retries import Retry
from streams.queue.trends import trends_of

_AT_ONCE = 64


@dataclass(frozen=True)
class CheckRetry:
    originals: OriginalPosts
    database: Database
    store: EvidenceStore
    room_in_budget: Callable[[], Awaitable[float]]
    verifies_private_posts: bool

    async def room_for_examples(self) -> int:
        """They are few. One that finds no calls left is queued, and checked again."""
        return _AT_ONCE

    async def room_for_rechecks(self) -> int:
        """Less the rechecks that still wait, which the budget does not count yet."""
        cluster = self.originals.cluster
        if not (room := int(min(await self.room_in_budget(), _AT_ONCE))):
            return 0
        unread, topic = (
            (await group_health(cluster, "verify")).unread,
            cluster.topics.escalations_for("recheck"),
        )
        return max(room - sum(len(span) for key, span in unread.items() if key.topic == topic), 0)

    async def attempt(self, due: Sequence[Retry]) -> Outputs:
        outputs = {retry.post: list[Message]() for retry in due}
        index, topics = await asyncio.to_thread(self.store.current), self.originals.cluster.topics
        trends = await self.database.read(trends_of, [r.post for r in due if r.cause == "spreading"])
        async for batch in self.originals.posts(retry.event for retry in due):
            allowed = [(e, post) for e, post in batch if self.verifies_private_posts or not is_private(post)]
            for (event, post), content in zip(allowed, await self.originals.contents(allowed), strict=True):
                if post:
                    key, id, cause = key_of(event.post_id), digest("retry", event.event_id), "recheck"
                    if key in trends:
                        id, cause = digest("spreading", event.event_id), "spreading"
                        event = event.model_copy(update={"trend": trends[key].trend})
                    escalation = await asyncio.to_thread(
                        escalate_again, event, id, post, content, index, cause
                    )
                    outputs[key].append(write_output(escalation, topics))
        return outputs
