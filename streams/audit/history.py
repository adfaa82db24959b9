"""All that the topics hold about a post."""

from collections import defaultdict
from collections.abc import Collection
from datetime import UTC, datetime, timedelta

from pydantic import Field

from streams.core.events import LabelEvent
from streams.core.failures import BadRecord, Report
from streams.core.fields import Frozen
from streams.core.post import Source
from streams.kafka.cluster import Cluster
from streams.kafka.reading.dead_letters import DeadLetter, dead_letters
from streams.kafka.reading.lookup import records_of
from streams.kafka.reading.ranges import removed_before
from streams.kafka.records import PostReader, read_label
from streams.queue.decision import ModeratorDecision
from streams.queue.items import ListedItem, QueueItem, Removal, listed_item
from streams.queue.post_state import CurrentEvent, PostState, rank
from streams.queue.records import all_decisions, current_queue


class History(Frozen):
    post_id: str
    label: str | None = Field(description="The current label.")
    events: tuple[LabelEvent, ...] = Field(description="In the order of `rank`, so the last one is current.")
    decisions: tuple[ModeratorDecision, ...]
    dead_letters: tuple[DeadLetter, ...]
    queue: ListedItem | QueueItem | Removal | None = Field(
        description="Its item, with a `position` once the queue worker has listed it; or why it left."
    )
    queue_length: int | None
    removed_before: datetime | None = Field(description="Retention has removed events from before this.")


async def events_of(
    cluster: Cluster, post_ids: Collection[str], report: Report
) -> dict[str, list[LabelEvent]]:
    """Each post's events without repeats, in the order of `rank`."""
    found = defaultdict[str, dict[str, LabelEvent]](dict)
    keys = {post_id.encode(errors="replace") for post_id in post_ids}
    async for record in records_of(cluster, cluster.topics.labels, keys):
        event = read_label(record)
        if isinstance(event, BadRecord):
            report(event)
        else:
            earlier = found[event.post_id].get(event.event_id, event)
            found[event.post_id][event.event_id] = max(earlier, event, key=rank)
    return {post_id: sorted(found[post_id].values(), key=rank) for post_id in post_ids}


async def outdated_letters(cluster: Cluster, read_post: PostReader) -> set[Source]:
    """The records in open dead letters whose post has since been deleted, or labelled in a later version."""
    ours = {cluster.topics.queue, cluster.topics.labels, cluster.topics.decisions}
    posts = {
        letter.source: letter.post_id
        async for letter in dead_letters(cluster, read_post)
        if isinstance(letter, DeadLetter) and letter.post_id and not (letter.retried or letter.topic in ours)
    }
    events = await events_of(cluster, set(posts.values()), report=lambda _: None)
    return {
        source
        for source, post_id in posts.items()
        if any(rank(event)[:3] > (False, source.timestamp, source.offset) for event in events[post_id])
    }


async def decisions_by_post(cluster: Cluster) -> dict[str, list[ModeratorDecision]]:
    """Each post's decisions, oldest first."""
    found = defaultdict[str, list[ModeratorDecision]](list)
    for decision in sorted([d async for d in all_decisions(cluster)], key=lambda d: d.decided_at):
        found[decision.post_id].append(decision)
    return dict(found)


def decision_covers(decision: ModeratorDecision, event: LabelEvent) -> bool:
    return CurrentEvent(rank=rank(event), label=event.label, content_hash=event.content_hash).is_covered_by(
        decision
    )


async def history_of(
    cluster: Cluster, post_id: str, read_post: PostReader, lifetime: timedelta, report: Report
) -> History:
    """`lifetime` is how long an item stays in the queue."""
    events = (await events_of(cluster, [post_id], report))[post_id]
    decisions = (await decisions_by_post(cluster)).get(post_id, [])
    sources = {event.source for event in events}
    letters = [
        letter
        async for letter in dead_letters(cluster, read_post)
        if isinstance(letter, DeadLetter) and (letter.post_id == post_id or letter.source in sources)
    ]
    item = PostState.of(events, decisions, lifetime).queue_entry(post_id, datetime.now(UTC))
    # An item keeps the lifetime that it was given, which may not be today's.
    may_be_listed = item and (isinstance(item, QueueItem) or item.reason == "expired")
    queue = await current_queue(cluster) if may_be_listed else None
    return History(
        post_id=post_id,
        label=events[-1].label if events else None,
        events=tuple(events),
        decisions=tuple(decisions),
        dead_letters=tuple(sorted(letters, key=lambda letter: letter.failed_at)),
        queue=listed_item(post_id, queue or ()) or item,
        queue_length=None if queue is None else len(queue),
        removed_before=await removed_before(cluster, cluster.topics.labels),
    )
