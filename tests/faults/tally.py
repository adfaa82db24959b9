"""Reads the topics as a `read_committed` reader, and sets what came out against what went in."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime

from streams.core.events import LabelEvent
from streams.kafka.reading.ranges import read_topic
from streams.queue.items import QueueItem
from streams.queue.post_state import PostState
from streams.queue.records import current_queue
from tests.faults.posts import DEAD_LETTERS


@dataclass(frozen=True)
class Tally:
    posts: int
    events: list[LabelEvent]
    dead_letters: Counter
    lost: list
    repeated: list
    wrong: list
    """Endings that the post did not deserve: an outage made a label or a dead letter."""


async def tally(cluster, garbled):
    """An ending is the partition and offset of a post's record, with a stage or a dead letter's cause."""
    topics = cluster.topics
    posts = {(r.partition, r.offset): r for r in await _records(cluster, topics.posts)}
    events = [LabelEvent.model_validate_json(r.value) for r in await _records(cluster, topics.labels)]
    letters = [dict(r.headers) for r in await _records(cluster, topics.dead_letters)]

    due = {(*at, DEAD_LETTERS.get(post.key.split(b"-")[0], "screen")) for at, post in posts.items()}
    due |= {(*_place(event), "verify") for event in events if event.label == "escalated"}
    endings = Counter((*_place(event), event.stage) for event in events)
    for letter in letters:
        source = json.loads(letter["source"])
        endings[source["partition"], source["offset"], letter["cause"].decode()] += 1

    def was_garbled(event):
        text = json.loads(posts[_place(event)].value)["text"]
        return any(text in asked for asked in garbled)

    gave_up = [e for e in events if e.reason in {"reasoner_failed", "over_budget"} and not was_garbled(e)]
    return Tally(
        posts=len(posts),
        events=events,
        dead_letters=Counter(letter["cause"].decode() for letter in letters),
        lost=sorted(due - endings.keys()),
        repeated=sorted(ending for ending, times in endings.items() if times > 1),
        wrong=sorted(endings.keys() - due) + [(*_place(event), event.reason) for event in gave_up],
    )


async def queue_errors(cluster, events, lifetime):
    """The size that the queue should have, and the posts for which it says otherwise than the labels."""
    by_post, now = defaultdict(list), datetime.now(UTC)
    for event in events:
        by_post[event.post_id].append(event)
    entries = (PostState.of(its, [], lifetime).queue_entry(id, now) for id, its in by_post.items())
    due = {item.post_id: item for item in entries if isinstance(item, QueueItem)}
    found = {item.post_id: item for item in await current_queue(cluster)}
    return len(due), sorted(id for id in due | found if due.get(id) != found.get(id))


def _place(event):
    return event.source.partition, event.source.offset


async def _records(cluster, topic):
    return [record async for batch in read_topic(cluster, topic) for record in batch]
