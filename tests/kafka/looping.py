"""Runs the loop with a stage that only names each post, so that each test steers the timing."""

import asyncio
import json
from contextlib import asynccontextmanager, suppress
from functools import partial

from streams.core.events import LabelEvent
from streams.core.post import Limits
from streams.kafka.loop.processor import Processor
from streams.kafka.reading.ranges import group_health, read_topic
from streams.kafka.records import read_post
from tests.kafka.labels import replay_labels


async def name_each(arrivals):
    return [
        [
            LabelEvent(
                event_id=arrival.post.id,
                post_id=arrival.post.id,
                content_hash="",
                stage="screen",
                label="retracted" if arrival.post.op == "delete" else "low_risk",
                reason=arrival.post.text,
                source=arrival.source,
            )
        ]
        for arrival in arrivals
    ]


def processor(cluster, stage=name_each, batch_size=4):
    return Processor(
        "screen", cluster.topics, partial(read_post, limits=Limits()), stage, batch_size, window=3
    )


def post(id, text="hello"):
    return json.dumps({"id": id, "text": text}).encode()


@asynccontextmanager
async def running(work):
    task = asyncio.create_task(work)
    try:
        yield task
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


async def produce(cluster, values, key=None, partition=0):
    await cluster.create_topics()
    async with cluster.producer(max_request_size=2**25) as producer:
        for value in values:
            await producer.send_and_wait(cluster.topics.posts, value, key, partition=partition)


async def drained(cluster):
    async with asyncio.timeout(60):
        while (await group_health(cluster, "screen")).lag:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
    await asyncio.sleep(0.2)  # The transaction's markers reach its topics one by one.


async def labelled(cluster, since=None, until=None):
    return [event.post_id async for event in replay_labels(cluster, since, until)]


async def dead_letters(cluster):
    letters = [record async for batch in read_topic(cluster, cluster.topics.dead_letters) for record in batch]
    found = [({name: value.decode() for name, value in letter.headers}, letter.value) for letter in letters]
    return sorted(found, key=lambda letter: int(letter[0]["offset"]))
