"""Reads the topics as a `read_committed` reader, and sets what came out against what went in."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass

from streams.audit.report.figures import Period, make_report
from streams.core.events import EARLIEST, LabelEvent
from streams.database.events import read_events
from streams.kafka.reading.ranges import read_topic
from streams.queue.listing import list_items
from streams.queue.post_state import rank
from tests.faults.posts import DEAD_LETTERS
from tests.queue.stored import published_items, queue_changes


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


async def queue_errors(cluster, database, events):
    """The size that the queue should have, and where it, or the database, says otherwise than the labels."""
    by_post = defaultdict(list)
    for event in events:
        by_post[event.post_id].append(event)
    newest = {id: max(its, key=rank) for id, its in by_post.items()}
    due = {id: event.event_id for id, event in newest.items() if event.label in {"refuted", "unverified"}}
    published = {id: item.event_id for id, item in (await published_items(cluster)).items()}
    listed = {
        item.post_id: item.event_id for item in await database.read(lambda c: list(list_items(c, None)))
    }
    wrong = sorted(
        id for id in due | published | listed if not due.get(id) == published.get(id) == listed.get(id)
    )
    changes = Counter((each.post_id, each.change_id) for each in await queue_changes(cluster))
    wrong += [f"repeated: {id}" for (id, _), times in changes.items() if times > 1]

    stored = Counter([each.event.event_id async for page in read_events(database) for each in page])
    if stored != Counter(event.event_id for event in events):
        wrong.append(f"the database has {stored.total()} events of {len(events)}")
    counted = (await database.read(make_report, Period(EARLIEST, None))).posts.by_label
    if counted != Counter(event.label for event in newest.values()):
        wrong.append(f"the report counts {counted}")
    return len(due), wrong


def _place(event):
    return event.source.partition, event.source.offset


async def _records(cluster, topic):
    return [record async for batch in read_topic(cluster, topic) for record in batch]
