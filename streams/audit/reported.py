"""Has a post that was sent before checked as a reported one."""

import asyncio
from datetime import UTC, datetime

from streams.audit.originals import OriginalPosts, is_private
from streams.audit.recheck import RecheckResult, escalate_again
from streams.core.failures import Refusal
from streams.core.fields import digest, key_of
from streams.core.post import Content
from streams.database.connection import Database
from streams.evidence.index import Index
from streams.kafka.records import write_output
from streams.kafka.sending import send_messages
from streams.queue.items import QUEUED
from streams.queue.state_store import load_states
from streams.queue.versions import REPORT_RENEWS_AFTER


async def send_as_reported(
    post_id: str, originals: OriginalPosts, database: Database, index: Index, verifies_private_posts: bool
) -> RecheckResult:
    """A new record of the post could undo an edit, so none is written."""
    state = (await database.read(load_states, [key := key_of(post_id)])).get(key)
    if not (state and (event := state.latest)):
        raise Refusal(f"no post has the id {post_id}")
    if state.is_deleted:
        raise Refusal(f"the post {post_id} was deleted")
    if event.reason == "private":
        raise Refusal(f"the post {post_id} is private, and was not read")
    result = RecheckResult(post_id=post_id, label=event.label, why="reported", evidence=(), outcome="sent")
    if event.is_reported and datetime.now(UTC) - event.labeled_at < REPORT_RENEWS_AFTER:
        return result.model_copy(update={"outcome": "already_sent"})
    [(_, post)] = [each async for batch in originals.posts([event]) for each in batch]
    if not post:
        raise Refusal(f"Kafka no longer has the post {post_id}; send it again with `reported` set to true")
    if is_private(post) and not verifies_private_posts:
        raise Refusal(f"the post {post_id} is private, and private_posts keeps it from the verifier")
    [content] = await originals.contents([(event, post)])
    if event.label in QUEUED and not isinstance(content, Content):
        raise Refusal(f"the post {post_id} stays {event.label}: its images are gone or have changed")
    reported, id = event.model_copy(update={"is_reported": True}), digest("reported", event.event_id)
    escalation = await asyncio.to_thread(escalate_again, reported, id, post, content, index)
    await send_messages(originals.cluster, [write_output(escalation, originals.cluster.topics)])
    return result
