"""The loop, on the real broker. Its stage here only names each post, so that each test steers the timing."""

import asyncio
import json
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import NewTopic, RecordsToDelete
from prometheus_client import REGISTRY

from streams.core.events import LabelEvent
from streams.core.failures import Outage
from streams.core.post import Limits
from streams.kafka.partition import PartitionLoop
from streams.kafka.reading import group_health, read_back, replay_labels
from streams.kafka.records import read_post
from streams.kafka.room import Room
from streams.kafka.route import Route
from streams.kafka.worker import run_worker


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


def route(cluster, stage=name_each, batch_size=4):
    return Route("screen", cluster.topics, partial(read_post, limits=Limits()), stage, batch_size, window=3)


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


async def produce(cluster, values, key=None):
    await cluster.create_topics()
    async with cluster.producer(max_request_size=2**25) as producer:
        for value in values:
            await producer.send_and_wait(cluster.topics.posts, value, key, partition=0)


async def drained(cluster):
    async with asyncio.timeout(60):
        while (await group_health(cluster, "screen")).lag:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
    await asyncio.sleep(0.2)  # The transaction's markers reach its topics one by one.


async def labelled(cluster, since=None, until=None):
    return [event.post_id async for event in replay_labels(cluster, since, until)]


async def dead_letters(cluster):
    letters = [record async for batch in read_back(cluster, cluster.topics.dead_letters) for record in batch]
    found = [({name: value.decode() for name, value in letter.headers}, letter.value) for letter in letters]
    return sorted(found, key=lambda letter: int(letter[0]["offset"]))


async def test_a_record_that_cannot_be_read_is_a_dead_letter_and_its_neighbours_are_unharmed(cluster):
    bad = [b"{oops", b"\xff\xfe\xfd", b'{"text": "no id"}', post("long", "x" * 2_000_000), b"[" * 100_000]
    await produce(cluster, [post("a"), *bad[:2], post("b"), *bad[2:], post("c")])
    async with running(run_worker(cluster, route(cluster))):
        await drained(cluster)

    assert sorted(await labelled(cluster)) == ["a", "b", "c"]
    letters = await dead_letters(cluster)
    assert [(headers["offset"], headers["cause"]) for headers, _ in letters] == [
        ("1", "not_json"),
        ("2", "not_text"),
        ("4", "invalid"),
        ("5", "over_limit"),
        ("6", "not_json"),
    ]
    assert [value for _, value in letters] == [original[:1_000_000] for original in bad]
    assert letters[3][0]["truncated"] == "true"
    assert letters[2][0]["detail"] == "id: Field required"


async def test_a_tombstone_deletes_the_post_that_its_key_names(cluster):
    await produce(cluster, [None], key=b"gone")
    async with running(run_worker(cluster, route(cluster))):
        await drained(cluster)
    assert [(e.post_id, e.label) async for e in replay_labels(cluster, None, None)] == [("gone", "retracted")]


async def test_an_outage_makes_neither_a_label_nor_a_dead_letter(cluster):
    tries, back = asyncio.Queue(), asyncio.Event()

    async def away(arrivals):
        if not back.is_set():
            tries.put_nowait(None)
            raise Outage("Triton", "away")
        return await name_each(arrivals)

    await produce(cluster, [post("a"), post("b")])
    async with running(run_worker(cluster, route(cluster, away))):
        await tries.get(), await tries.get()
        assert await labelled(cluster) == []
        assert (
            REGISTRY.get_sample_value("factstream_consumer_lag", {"stage": "screen", "partition": "0"}) == 2
        )
        back.set()
        await drained(cluster)
    assert sorted(await labelled(cluster)) == ["a", "b"]
    assert await dead_letters(cluster) == []


async def test_nothing_is_committed_past_a_batch_that_is_unfinished(cluster):
    seen, release = asyncio.Queue(), asyncio.Event()

    async def first_is_slow(arrivals):
        seen.put_nowait(arrivals[0].source.offset)
        if arrivals[0].source.offset == 0:
            await release.wait()
        return await name_each(arrivals)

    await produce(cluster, [post("same", f"version {number}") for number in range(6)])
    async with running(run_worker(cluster, route(cluster, first_is_slow, batch_size=1))):
        assert [await seen.get() for _ in range(3)] == [0, 1, 2]
        assert await labelled(cluster) == []
        assert seen.empty(), "the window holds three batches"
        release.set()
        await drained(cluster)
    assert [event.source.offset async for event in replay_labels(cluster, None, None)] == list(range(6))


async def test_an_old_owner_that_wakes_up_repeats_nothing(cluster):
    holding, wake, calls = asyncio.Event(), asyncio.Event(), []

    async def frozen(arrivals):
        calls.append(len(arrivals))
        holding.set()
        await wake.wait()
        return await name_each(arrivals)

    partition, outages = TopicPartition(cluster.topics.posts, 0), {"service": "Kafka"}
    await produce(cluster, [post("a"), post("b")])
    async with running(PartitionLoop(cluster, route(cluster, frozen), partition, Room(3)).run()):
        await holding.wait()
        async with running(PartitionLoop(cluster, route(cluster), partition, Room(3)).run()):
            await drained(cluster)
        before = REGISTRY.get_sample_value("factstream_outages_total", outages)
        wake.set()
        await produce(cluster, [post("c")])
        await drained(cluster)
    assert sorted(await labelled(cluster)) == ["a", "b", "c"]
    assert REGISTRY.get_sample_value("factstream_outages_total", outages) != before, "it was fenced"


async def test_an_output_that_the_broker_refuses_is_a_dead_letter(cluster):
    async with cluster.admin() as admin:
        small = NewTopic(cluster.topics.labels, 1, 1, topic_configs={"max.message.bytes": "40000"})
        await admin.create_topics([small])
    await produce(cluster, [post("a"), post("big", "x" * 90_000), post("b")])
    async with running(run_worker(cluster, route(cluster))):
        await drained(cluster)
    assert await labelled(cluster) == ["a", "b"]
    assert [headers["cause"] for headers, _ in await dead_letters(cluster)] == ["output_too_large"]


async def test_records_that_retention_removed_unread_are_counted(cluster):
    def expired():
        return REGISTRY.get_sample_value("factstream_records_expired_total", {"stage": "screen"}) or 0

    await produce(cluster, [post("a")])
    async with running(run_worker(cluster, route(cluster))):
        await drained(cluster)
    await produce(cluster, [post("lost-1"), post("lost-2"), post("b")])
    async with cluster.admin() as admin:
        await admin.delete_records({TopicPartition(cluster.topics.posts, 0): RecordsToDelete(3)})
    before = expired()
    async with running(run_worker(cluster, route(cluster))):
        await drained(cluster)
    assert sorted(await labelled(cluster)) == ["a", "b"]
    assert expired() - before == 2


async def test_a_bug_in_a_stage_ends_the_worker_and_commits_nothing(cluster):
    async def broken(arrivals):
        raise ZeroDivisionError

    await produce(cluster, [post("a")])
    with pytest.raises(ZeroDivisionError):
        await asyncio.wait_for(run_worker(cluster, route(cluster, broken)), 60)
    assert (await group_health(cluster, "screen")).lag == 1


async def test_replay_keeps_to_its_time_range(cluster):
    noon = datetime.now(UTC).replace(microsecond=0) - timedelta(days=1)

    async def hourly(arrivals):
        return [
            [event.model_copy(update={"labeled_at": noon + timedelta(hours=event.source.offset)})]
            for (event,) in await name_each(arrivals)
        ]

    await produce(cluster, [post(f"p{number}") for number in range(5)])
    async with running(run_worker(cluster, route(cluster, hourly))):
        await drained(cluster)
    assert sorted(await labelled(cluster, noon + timedelta(hours=1), noon + timedelta(hours=3))) == [
        "p1",
        "p2",
    ]
    assert await labelled(cluster, since=noon + timedelta(hours=5)) == []
    assert await labelled(replace(cluster, topics=replace(cluster.topics, prefix="never-made"))) == []
