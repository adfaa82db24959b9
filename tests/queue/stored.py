"""The queue worker's stage on a real database, without Kafka, and records to give it."""

import asyncio
import itertools
from dataclasses import dataclass, field
from datetime import timedelta

from sqlalchemy import select

from streams.audit.history import histories
from streams.core.events import LabelEvent, PostPreview
from streams.core.evidence import DECIDED_CLAIM, Match
from streams.core.fields import digest, key_of
from streams.core.verdict import Verdict
from streams.database.connection import Database
from streams.database.events import StoredEvent
from streams.database.tables import events, metadata, posts
from streams.kafka.reading.ranges import read_topic
from streams.queue.decision import ModeratorDecision
from streams.queue.items import QueueItem
from streams.queue.listing import list_claims, list_items
from streams.queue.records import read_change
from streams.queue.stage import Store
from tests.audit.events import minute, screened

DAY = timedelta(days=1)
DAM = "The Marlow Dam burst last night."


def match(id="dam", stance="spreads", claim=DAM, rating="False", **fields):
    return Match(
        id=id, url=None, publisher="Checks", rating=rating, score=0.9, claim=claim, stance=stance, **fields
    )


def own_match(claim_id, stance="spreads", rating="False", claim=DAM):
    return match(DECIDED_CLAIM + claim_id, stance, claim, rating)


def post(id, text=DAM, *matches, label="unverified", claim=None, at=0, reason=None, **fields):
    """Its two events."""
    first = screened(id, at, **fields).model_copy(update={"content_hash": digest(text)})
    return [first, verdict(first, text, *matches, label=label, claim=claim, at=at + 1, reason=reason)]


def verdict(event, text, *matches, label, claim=None, at, reason=None):
    said = " ".join(f"{each.publisher} rates “{each.claim}”." for each in matches)
    found = Verdict(claim=text if claim is None else claim, strategy="torag", reasoner="r", explanation=said)
    checked = event.verified(
        label, reason=reason, evidence="e1", matches=matches, verdict=found, post=PostPreview(text=text)
    )
    return checked.model_copy(update={"labeled_at": minute(at), "event_id": f"{event.event_id} checked {at}"})


def decision(label, at, **fields):
    return ModeratorDecision(label=label, undo=not label, decided_at=minute(at), **fields)


@dataclass
class Stored:
    database: Database
    outputs: list = field(default_factory=list)

    def add(self, *records):
        """Records, or lists of them. Neighbours of one kind go in as a batch."""
        flat = [each for given in records for each in (given if isinstance(given, list) else [given])]
        inputs = [StoredEvent.of(each) if isinstance(each, LabelEvent) else each for each in flat]
        for _, batch in itertools.groupby(inputs, type):
            outcomes = asyncio.run(Store(self.database, DAY)(list(batch)))
            self.outputs += [event for outcome in outcomes for event in outcome]

    def read(self, query, *arguments):
        with self.database.transaction(writes=False) as connection:
            return query(connection, *arguments)

    def items(self, limit=None):
        return self.read(lambda connection: list(list_items(connection, limit)))

    def queued(self):
        return sorted(item.post_id for item in self.items())

    def claims(self):
        return self.read(lambda connection: list(list_claims(connection, None)))

    def history(self, post_id):
        return self.read(lambda connection: next(histories(connection, [key_of(post_id)]), None))

    def decided(self, *post_ids):
        return {id: self.history(id).decision for id in post_ids}

    def due_for_recheck(self):
        return self.read(lambda c: set(c.scalars(select(posts.c.post).where(posts.c.recheck.is_not(None)))))

    def everything(self):
        """Every value of every table, as text."""

        def dump(connection):
            rows = [row for table in metadata.sorted_tables for row in connection.execute(select(table))]
            bodies = [StoredEvent.unpack(body).record for body in connection.scalars(select(events.c.body))]
            return f"{rows} {b' '.join(bodies).decode()}"

        return self.read(dump)


async def queue_changes(cluster):
    return [read_change(r).entry async for batch in read_topic(cluster, cluster.topics.queue) for r in batch]


async def published_items(cluster):
    """What a reader of the queue topic holds, by post."""
    last = {entry.post_id: entry for entry in await queue_changes(cluster)}
    return {id: entry for id, entry in last.items() if isinstance(entry, QueueItem)}
