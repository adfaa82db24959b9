"""The loop, on the real broker."""

import asyncio
import random
from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import NewPartitions, NewTopic, RecordsToDelete
from prometheus_client import REGISTRY

from streams.core.failures import Outage
from streams.core.post import IncomingPost, Post, Skipped
from streams.kafka.loop.in_flight import InFlightLimit
from streams.kafka.loop.partition import PartitionLoop
from streams.kafka.loop.worker import run_worker, start_at_the_end
from streams.kafka.reading.ranges import group_health
from streams.kafka.records import Message
from streams.kafka.transaction import commit, fencing_producer
from tests.kafka.labels import replay_labels
from tests.kafka.looping import dead_letters, drained, labelled, name_each, post, processor, produce, running


async def test_a_record_that_cannot_be_read_is_a_dead_letter_and_its_neighbours_are_unharmed(cluster):
    bad = [b"{oops", b"\xff\xfe\xfd", b'{"text": "no id"}', post("long", "x" * 2_000_000), b"[" * 100_000]
    await produce(cluster, [post("a"), *bad[:2], post("b"), *bad[2:], post("c")])
    async with running(run_worker(cluster, processor(cluster))):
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
    async with running(run_worker(cluster, processor(cluster))):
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
    async with running(run_worker(cluster, processor(cluster, away))):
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
    async with running(run_worker(cluster, processor(cluster, first_is_slow, batch_size=1))):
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
    async with running(
        PartitionLoop(cluster, processor(cluster, frozen), partition, InFlightLimit(3, 4)).run()
    ):
        await holding.wait()
        async with running(PartitionLoop(cluster, processor(cluster), partition, InFlightLimit(3, 4)).run()):
            await drained(cluster)
        before = REGISTRY.get_sample_value("factstream_outages_total", outages)
        wake.set()
        await produce(cluster, [post("c")])
        await drained(cluster)
    assert sorted(await labelled(cluster)) == ["a", "b", "c"]
    assert REGISTRY.get_sample_value("factstream_outages_total", outages) != before, "it was fenced"


async def test_partitions_that_come_while_a_worker_is_leaving_start_no_loop(cluster, monkeypatch):
    listeners, subscribe = [], AIOKafkaConsumer.subscribe

    def noting(consumer, topics, listener):
        listeners.append(listener)
        subscribe(consumer, topics, listener=listener)

    monkeypatch.setattr(AIOKafkaConsumer, "subscribe", noting)
    await produce(cluster, [post("a")])
    async with running(run_worker(cluster, processor(cluster))):
        await drained(cluster)
    before = asyncio.all_tasks()
    listeners[-1].on_partitions_assigned([TopicPartition(cluster.topics.posts, 0)])
    assert asyncio.all_tasks() == before


async def test_an_output_that_the_broker_refuses_is_a_dead_letter(cluster):
    async with cluster.admin() as admin:
        small = NewTopic(cluster.topics.labels, 1, 1, topic_configs={"max.message.bytes": "40000"})
        await admin.create_topics([small])
    await produce(cluster, [post("a"), post("big", "x" * 90_000), post("b")])
    async with running(run_worker(cluster, processor(cluster))):
        await drained(cluster)
    assert await labelled(cluster) == ["a", "b"]
    assert [headers["cause"] for headers, _ in await dead_letters(cluster)] == ["output_too_large"]


async def test_a_transaction_puts_each_message_where_a_plain_producer_would_and_in_order(cluster):
    topic, chance = cluster.topics.labels, random.Random(0)
    async with cluster.admin() as admin:
        await admin.create_topics([NewTopic(topic, 3, 1)])
    sizes = chance.choices([0, 500, 40_000], [10, 50, 1], k=400)
    messages = [
        Message(topic, b"post-%d" % chance.randrange(20), chance.randbytes(size) or None, (("n", b"%d" % n),))
        for n, size in enumerate(sizes)
    ]
    async with fencing_producer(cluster, topic) as producer:
        assert await commit(cluster, producer, messages, "unused", {}) is None
        async with producer.transaction():
            for message in messages:
                await producer.send(topic, message.value, message.key, headers=list(message.headers))
    partitions = defaultdict(list)
    async with cluster.consumer(auto_offset_reset="earliest") as consumer, cluster.with_timeout():
        consumer.assign([TopicPartition(topic, number) for number in range(3)])
        for _ in range(2 * len(messages)):
            record = await consumer.getone()
            partitions[record.partition].append((record.key, record.value, record.headers))
    assert len(partitions) == 3
    for records in partitions.values():
        assert records[: len(records) // 2] == records[len(records) // 2 :]


def expired():
    return REGISTRY.get_sample_value("factstream_records_expired_total", {"stage": "screen"}) or 0


async def test_records_that_retention_removed_unread_are_counted(cluster):
    await produce(cluster, [post("a")])
    async with running(run_worker(cluster, processor(cluster))):
        await drained(cluster)
    await produce(cluster, [post("lost-1"), post("lost-2"), post("b")])
    async with cluster.admin() as admin:
        await admin.delete_records({TopicPartition(cluster.topics.posts, 0): RecordsToDelete(3)})
    before = expired()
    async with running(run_worker(cluster, processor(cluster))):
        await drained(cluster)
    assert sorted(await labelled(cluster)) == ["a", "b"]
    assert expired() - before == 2


async def test_records_that_expire_under_a_running_worker_are_counted(cluster):
    holding, release = asyncio.Event(), asyncio.Event()

    async def held(arrivals):
        holding.set()
        await release.wait()
        return await name_each(arrivals)

    before = expired()
    await produce(cluster, [post("a")])
    async with running(run_worker(cluster, replace(processor(cluster, held), window=1))):
        await holding.wait()
        await produce(cluster, [post("lost-1"), post("lost-2"), post("b")])
        async with cluster.admin() as admin:
            await admin.delete_records({TopicPartition(cluster.topics.posts, 0): RecordsToDelete(3)})
        release.set()
        await drained(cluster)
    assert sorted(await labelled(cluster)) == ["a", "b"]
    assert expired() - before == 2


async def test_from_newest_skips_the_past_once_and_reads_a_partition_that_is_added_from_its_start(
    cluster, monkeypatch
):
    async def joined():
        async with asyncio.timeout(60):
            while not (await group_health(cluster, "screen")).workers:  # noqa: ASYNC110
                await asyncio.sleep(0.1)

    monkeypatch.setattr("streams.kafka.loop.worker._METADATA_SECONDS", 0.5)
    await produce(cluster, [post("past")])
    async with running(
        run_worker(cluster, processor(cluster), prepare=partial(start_at_the_end, cluster, "screen"))
    ):
        await joined()
    await produce(cluster, [post("while stopped")])
    async with running(
        run_worker(cluster, processor(cluster), prepare=partial(start_at_the_end, cluster, "screen"))
    ):
        await drained(cluster)
        async with cluster.admin() as admin:
            await admin.create_partitions({cluster.topics.posts: NewPartitions(3)})
        while len(await cluster.partitions(cluster.topics.posts)) < 3:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        await produce(cluster, [post("in the new partition")], partition=2)
        await drained(cluster)
    assert sorted(await labelled(cluster)) == ["in the new partition", "while stopped"]


async def test_a_record_that_holds_no_post_is_counted_and_passed(cluster):
    def likes():
        return REGISTRY.get_sample_value("factstream_skipped_total", {"kind": "like"}) or 0

    def read(record):
        return Skipped("like") if record.value == b"like" else processor(cluster).read(record)

    before = likes()
    await produce(cluster, [b"like", post("a"), b"like"])
    async with running(run_worker(cluster, replace(processor(cluster), read=read))):
        await drained(cluster)
    assert (await labelled(cluster), await dead_letters(cluster), likes() - before) == (["a"], [], 2)


async def test_a_backlog_over_many_partitions_is_not_taken_in_at_once(cluster):
    cluster = replace(cluster, topics=replace(cluster.topics, partitions=12))
    megabytes, release = [], asyncio.Event()

    def read(record):
        megabytes.append(len(record.value) // 2**20)
        return processor(cluster).read(record)

    async def held(arrivals):
        await release.wait()
        return await name_each(arrivals)

    await cluster.create_topics()
    async with cluster.producer(max_request_size=2**25, compression_type="zstd") as producer:
        for number in range(48):
            padded = post(f"p{number}") + b" " * 4 * 2**20
            await producer.send_and_wait(cluster.topics.posts, padded, partition=number % 12)
    async with running(run_worker(cluster, replace(processor(cluster, held), read=read))):
        while sum(megabytes) < 32:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        await asyncio.sleep(1)
        assert sum(megabytes) <= 32 + 2 * 8, "the limit, and the two fetches that may exceed it"
        release.set()
        await drained(cluster)
    assert len(await labelled(cluster)) == 48


def with_control(cluster, stage):
    return replace(
        processor(cluster, stage), make_canary=lambda _: IncomingPost(Post(id="control", text="hello"))
    )


async def test_a_post_that_always_sets_off_a_bug_is_a_dead_letter_and_one_that_does_so_once_is_not(
    cluster, capsys
):
    flukes = ["fluke", "fluke"]

    async def fragile(arrivals):
        for arrival in arrivals:
            if arrival.post.id == "bad" or (arrival.post.id in flukes and flukes.pop()):
                raise KeyError(arrival.post.text)
        return await name_each(arrivals)

    await produce(cluster, [post("a"), post("fluke"), post("bad", "a secret"), post("b")])
    async with running(run_worker(cluster, with_control(cluster, fragile))):
        await drained(cluster)
    assert sorted(await labelled(cluster)) == ["a", "b", "fluke"]
    ((headers, _),) = await dead_letters(cluster)
    assert (headers["offset"], headers["cause"]) == ("2", "stage_failed")
    logged = "".join(capsys.readouterr())
    assert "in fragile" in logged
    assert "a secret" not in logged + headers["detail"]


async def test_a_bug_that_any_post_sets_off_ends_the_worker_and_commits_nothing(cluster):
    async def broken(arrivals):
        raise ZeroDivisionError

    await produce(cluster, [post("a")])
    with pytest.raises(ZeroDivisionError):
        await asyncio.wait_for(run_worker(cluster, with_control(cluster, broken)), 60)
    assert (await group_health(cluster, "screen")).lag == 1


async def test_replay_keeps_to_its_time_range(cluster):
    noon = datetime.now(UTC).replace(microsecond=0) - timedelta(days=1)

    async def hourly(arrivals):
        return [
            [event.model_copy(update={"labeled_at": noon + timedelta(hours=event.source.offset)})]
            for (event,) in await name_each(arrivals)
        ]

    await produce(cluster, [post(f"p{number}") for number in range(5)])
    async with running(run_worker(cluster, processor(cluster, hourly))):
        await drained(cluster)
    assert sorted(await labelled(cluster, noon + timedelta(hours=1), noon + timedelta(hours=3))) == [
        "p1",
        "p2",
    ]
    assert await labelled(cluster, since=noon + timedelta(hours=5)) == []
    assert await labelled(replace(cluster, topics=replace(cluster.topics, prefix="never-made"))) == []
