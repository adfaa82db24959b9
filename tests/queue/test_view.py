"""`worker queue`, `queue` and `decide` on the real broker."""

import asyncio
import json
import random
import shutil
import signal
from datetime import UTC, datetime, timedelta

import psutil
import pytest
from aiokafka.admin import NewPartitions

from streams.app.queue import run_queue
from streams.kafka.reading.ranges import read_topic
from streams.kafka.records import Message, write_output
from streams.queue.items import QueueItem
from streams.queue.post_state import PostState
from streams.queue.records import read_change, stored_queue, view_is_current
from streams.queue.store import StateStore
from streams.settings import load_settings
from tests.audit.events import checked, screened
from tests.stack import eventually, started

READY = "the queue is up to date"


async def write(cluster, *update, abort=False):
    await cluster.create_topics()
    async with cluster.producer(transactional_id=f"{cluster.topics.prefix}.test") as producer:
        await producer.begin_transaction()
        for each in update:
            message = each if isinstance(each, Message) else write_output(each, cluster.topics)
            await producer.send(message.topic, message.value, message.key, None, message.timestamp_ms)
        await producer.flush()
        await (producer.abort_transaction() if abort else producer.commit_transaction())
    await asyncio.sleep(0.1)  # The transaction's markers reach its partitions one by one.


async def queued(cluster):
    assert await view_is_current(cluster, 60)
    await asyncio.sleep(0.1)
    return await stored_queue(cluster)


async def records(cluster, topic):
    return [record async for batch in read_topic(cluster, topic) for record in batch]


def refuted(post_id, at=0):
    return checked(screened(post_id, at), at + 1)


async def test_items_come_and_go(cluster, factstream, tmp_path):
    def decision(**fields):
        return Message(cluster.topics.decisions, None, json.dumps(fields).encode())

    names = ["edited", "deleted\0", "by-tool", "by-command", "stays"]
    await write(cluster, *map(refuted, names), screened("quiet", label="low_risk"))
    with started(tmp_path / "log", "worker", "queue") as worker:
        worker.wait_for(READY)
        assert sorted(await queued(cluster)) == sorted(names)
        await write(cluster, refuted("aborted"), screened("stays", 9, "retracted"), abort=True)
        for seconds in (2, 8, 30):  # A busy machine may need longer to queue it before it expires.
            then = datetime.now(UTC) - load_settings().queue_lifetime + timedelta(seconds=seconds)
            await write(cluster, refuted("expires").model_copy(update={"labeled_at": then}))
            if "expires" in await queued(cluster):
                break
        await write(
            cluster,
            screened("edited", 5, "low_risk"),
            screened("deleted\0", 5, "retracted"),
            screened("late", 5, "retracted"),
            checked(screened("late"), 9),
            checked(screened("unsure"), 1, "unverified"),
            decision(post_id="by-tool", label="Fake", decided_at=None),
            decision(post_id="stays", label="maybe"),
            Message(cluster.topics.labels, b"stays", b"{oops"),
        )
        assert factstream("decide", "by-command", "real").rows[0]["content_hash"] == "content0"
        assert "no label is on record" in factstream("decide", "nobody", "real", code=2).stderr
        eventually(lambda: worker.metric("factstream_verdicts_overturned_total", verdict="refuted") == 1)
        eventually(lambda: worker.metric("factstream_queue_items") == 2)

        await write(cluster, screened("by-tool", 5, "retracted"))
        stays, unsure = factstream("queue").rows
        assert (stays["post_id"], stays["label"], unsure["label"]) == ("stays", "refuted", "unverified")
        assert (stays["explanation"], stays["sources"][0]["quote"]) == ("Not so.", "It stands.")
        assert worker.metric("factstream_decisions_total") == 2
        listening = psutil.Process(worker.process.pid).net_connections()
        assert [socket.laddr.ip for socket in listening if socket.status == "LISTEN"] == ["127.0.0.1"]
    assert worker.process.returncode == 0

    tombstones = [read_change(r).entry for r in await records(cluster, cluster.topics.queue) if not r.value]
    assert [removal.reason for removal in tombstones if removal.post_id == "by-tool"] == [
        "decided",
        "deleted",
    ]
    assert {removal.post_id: removal.reason for removal in tombstones} == {
        "edited": "edited",
        "deleted\0": "deleted",
        "by-tool": "deleted",
        "by-command": "decided",
        "expires": "expired",
    }
    assert len(await records(cluster, cluster.topics.dead_letters)) == 2


async def test_the_queue_is_the_same_after_a_kill_a_bug_and_the_loss_of_its_state(
    cluster, home, tmp_path, monkeypatch
):
    chance, events = random.Random(0), []
    for number in range(600):
        for version in range(chance.randint(1, 3)):
            label = chance.choice(["escalated"] * 6 + ["low_risk", "retracted"])
            events.append(screened(f"p{number}", version, label))
            if label == "escalated":
                events.append(checked(events[-1], 9, chance.choice(["supported", "refuted", "unverified"])))
    chance.shuffle(events)
    lifetime, now = load_settings().queue_lifetime, datetime.now(UTC)
    expected = {
        id: item
        for id in {event.post_id for event in events}
        if isinstance(
            item := PostState.of([e for e in events if e.post_id == id], [], lifetime).queue_entry(id, now),
            QueueItem,
        )
    }
    parts = [events[start::4] for start in range(4)]

    with started(tmp_path / "first", "worker", "queue") as first:
        first.wait_for(READY)
        with started(tmp_path / "second", "worker", "queue") as second:
            second.wait_for("standing by")
            await write(cluster, *parts[0])
            first.process.send_signal(signal.SIGKILL)
            await write(cluster, *parts[1])
            async with cluster.admin() as admin:
                await admin.create_partitions({cluster.topics.labels: NewPartitions(3)})
            second.wait_for(READY)

    # The store has moved on, but nothing was sent for it.
    save = StateStore.save

    def save_and_fail(self, states, *arguments):
        save(self, states, *arguments)
        if is_broken.is_set() and states:
            raise ZeroDivisionError

    is_broken = asyncio.Event()
    monkeypatch.setattr(StateStore, "save", save_and_fail)
    working = asyncio.create_task(run_queue(load_settings()))
    await write(cluster, *parts[2])
    while not await view_is_current(cluster, 60):  # noqa: ASYNC110
        await asyncio.sleep(0.2)
    is_broken.set()
    await write(cluster, *parts[3])
    with pytest.raises(ZeroDivisionError):
        await asyncio.wait_for(working, 60)

    with started(tmp_path / "third", "worker", "queue") as third:
        third.wait_for(READY)
        assert await queued(cluster) == expected

    shutil.rmtree(home / "queue")
    async with cluster.admin() as admin:
        await admin.delete_topics([cluster.topics.queue])
    with started(tmp_path / "fourth", "worker", "queue") as fourth:
        fourth.wait_for(READY)
        assert await queued(cluster) == expected
    assert len(await records(cluster, cluster.topics.queue)) == len(expected) > 100
