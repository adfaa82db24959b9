"""Reads the topics as a `read_committed` reader, and sets what came out against what went in."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass

from streams.audit.report.figures import Period, make_report
from streams.core.events import EARLIEST, LabelEvent
from streams.core.verdict import NOT_CHECKED
from streams.database.events import read_events
from streams.kafka.reading.ranges import read_topic
from streams.queue.items import is_urgent
from streams.queue.listing import list_items
from tests.faults.posts import planted_cause
from tests.faults.stand_ins import UNWANTED
from tests.queue.stored import published_items, queue_changes


@dataclass(frozen=True)
class Tally:
    records: int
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
    letters = [(r.key, dict(r.headers)) for r in await _records(cluster, topics.dead_letters)]

    due = {(*at, planted_cause(post.key) or "screen") for at, post in posts.items()}
    due |= {(*_place(event), "verify") for event in events if event.label == "escalated"}
    endings = Counter((*_place(event), event.stage) for event in events if not event.cause)
    for key, letter in letters:
        if not (letter["cause"] == b"rejected" and UNWANTED.encode() in key):
            source = json.loads(letter["source"])
            endings[source["partition"], source["offset"], letter["cause"].decode()] += 1

    def was_garbled(event):
        text = json.loads(posts[_place(event)].value)["text"]
        return any(text in asked for asked in garbled) or (garbled and event.post.images)

    gave_up = [event for event in events if event.reason in NOT_CHECKED and not was_garbled(event)]
    later = Counter(event.event_id for event in events if event.cause)
    return Tally(
        records=len(posts),
        events=events,
        dead_letters=Counter(letter["cause"].decode() for _, letter in letters),
        lost=sorted(due - endings.keys()),
        repeated=[ending for ending, times in (endings + later).items() if times > 1],
        wrong=sorted(endings.keys() - due) + [(*_place(event), event.reason) for event in gave_up],
    )


def final_labels(events):
    """As docs/queue.md has a reader find them: a delete, or else the newest record's latest event."""

    def order(event):
        record = event.source.timestamp, event.source.offset
        return event.label == "retracted", record, event.stage, event.labeled_at

    return {event.post_id: event.label for event in sorted(events, key=order)}


async def queue_errors(cluster, database, events):
    """Where the queue, or the database, says otherwise than the labels."""
    labels = final_labels(events)
    due = {id: label for id, label in labels.items() if label in {"refuted", "unverified"}}
    published = await published_items(cluster)
    listed = {item.post_id: item for item in await database.read(lambda c: list(list_items(c, None)))}
    wrong = [
        id
        for id in due | published | listed
        if not (id in published and id in listed)
        or (published[id].label, published[id].event_id) != (due.get(id), listed[id].event_id)
    ]
    changes = Counter((each.post_id, each.change_id) for each in await queue_changes(cluster))
    wrong += [f"repeated: {id}" for (id, _), times in changes.items() if times > 1]

    stored = Counter([each.event.event_id async for page in read_events(database) for each in page])
    if stored != Counter(event.event_id for event in events):
        wrong.append(f"the database has {stored.total()} events of {len(events)}")
    counted = (await database.read(make_report, Period(EARLIEST, None))).posts.by_label
    if counted != Counter(labels.values()):
        wrong.append(f"the report counts {counted}")
    return wrong


async def receiver_errors(cluster, webhook, ozone):
    due = {id: item.event_id for id, item in (await published_items(cluster)).items() if is_urgent(item)}
    held = webhook.items.copy()
    wrong = [f"webhook: {id}" for id in due | held if due.get(id) != held.get(id) and UNWANTED not in id]
    return wrong + [f"ozone: {id}" for id in due.keys() ^ ozone.reported]


async def needless_changes(cluster, ozone, events):
    """A post that was never changed, and was whole when first checked, is queued and reported only once."""
    by_post = defaultdict(list)
    for event in events:
        by_post[event.post_id].append(event)
    changes = Counter(change.post_id for change in await queue_changes(cluster))
    return [
        id
        for id, its in by_post.items()
        if max(changes[id], ozone.reports[id]) > 1
        and len({event.revision for event in its}) == 1
        and not (its[0].skipped_images or any(event.reason in NOT_CHECKED for event in its))
    ]


def _place(event):
    return event.source.partition, event.source.offset


async def _records(cluster, topic):
    return [record async for batch in read_topic(cluster, topic) for record in batch]
