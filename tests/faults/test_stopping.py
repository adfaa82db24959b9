"""A real worker whose verdict is stuck in a thread, and one that waits out an outage."""

import asyncio
import os
import re

import httpx

from streams.core.events import Escalation, LabelEvent
from streams.core.post import Content
from streams.kafka.reading.ranges import GroupHealth, group_health
from streams.kafka.records import write_output
from tests.kafka.looping import dead_letters, labelled, post, produce
from tests.stack import eventually, free_ports, started

IMPATIENT = {"FACTSTREAM_STUCK_SECONDS": "2"}


def liveness(worker):
    worker.wait_for("/livez")
    return httpx.get(re.search(r"http://\S+/livez", worker.log.read_text())[0], trust_env=False).status_code


async def escalate(cluster):
    event = LabelEvent(event_id="e", post_id="p", content_hash="h", stage="screen", label="escalated")
    message = write_output(
        Escalation(event=event, content=Content(text="The Moon is hollow.")), cluster.topics
    )
    await cluster.create_topics()
    async with cluster.producer() as producer:
        await producer.send_and_wait(message.topic, message.value, message.key)


def test_a_stuck_worker_fails_its_liveness_check_and_still_ends_on_sigterm(cluster, home, tmp_path):
    # Reading a pipe that nobody writes to is like reading from a disk that has hung.
    (home / "evidence").mkdir(parents=True)
    os.mkfifo(home / "evidence/current")
    with started(tmp_path / "verify.log", "worker", "verify", settings=IMPATIENT) as worker:
        worker.wait_for("working")
        eventually(lambda: liveness(worker) == 200)
        asyncio.run(escalate(cluster))
        eventually(lambda: liveness(worker) == 503)
        assert worker.metric("factstream_stuck") == 1
        assert worker.metric("factstream_stalled_seconds") > 2
        worker.process.terminate()
        assert worker.process.wait(20) == 0
    assert asyncio.run(group_health(cluster, "verify")) == GroupHealth(workers=0, lag=1)


def test_a_worker_that_waits_for_triton_is_alive_and_labels_nothing(
    cluster, factstream, tmp_path, monkeypatch
):
    monkeypatch.setenv("FACTSTREAM_TRITON_URL", f"127.0.0.1:{free_ports(1)[0]}")
    asyncio.run(produce(cluster, [post("a"), post("b")]))
    with started(tmp_path / "screen.log", "worker", "screen", settings=IMPATIENT) as worker:
        # The pauses before the fifth try come to more than the limit.
        eventually(lambda: worker.metric("factstream_outages_total", service="Triton") >= 5)
        assert (liveness(worker), worker.metric("factstream_stuck")) == (200, 0)
        parts = {part["part"]: part for part in factstream("status", code=1).rows}
        assert (parts["kafka"]["ok"], parts["triton"]["ok"], parts["screen"]["lag"]) == (True, False, 2)
    assert worker.process.returncode == 0
    assert asyncio.run(labelled(cluster)) == asyncio.run(dead_letters(cluster)) == []


def test_while_the_database_is_away_the_screen_goes_on_and_the_queue_worker_waits(
    cluster, factstream, tmp_path, monkeypatch
):
    monkeypatch.setenv("FACTSTREAM_DATABASE_URL", f"postgresql://u:hunter2@127.0.0.1:{free_ports(1)[0]}/d")
    asyncio.run(produce(cluster, [post("a")]))
    with (
        started(tmp_path / "screen.log", "worker", "screen"),
        started(tmp_path / "queue.log", "worker", "queue", settings=IMPATIENT) as waiting,
    ):
        eventually(lambda: asyncio.run(labelled(cluster)) == ["a"])
        eventually(lambda: waiting.metric("factstream_outages_total", service="the database") >= 5)
        assert liveness(waiting) == 200
    said = factstream("queue", code=1).stderr + waiting.log.read_text()
    assert ("the database is not available" in said, "hunter2" in said) == (True, False)
