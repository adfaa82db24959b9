"""A real deliver worker, and receivers that fail."""

import asyncio
from contextlib import aclosing
from datetime import UTC, datetime, timedelta

import pytest

from streams.app.health import worker_health
from streams.app.queue import open_deliver_processors
from streams.kafka.records import milliseconds
from streams.kafka.transaction import commit, fencing_producer
from streams.queue.later_changes import LaterChanges
from streams.queue.records import read_change, write_change
from streams.settings import load_settings
from tests.faults.posts import post_id
from tests.faults.stand_ins import Ozone, Webhook
from tests.queue.test_deliver import added, removed
from tests.stack import eventually, started


@pytest.fixture
def webhook(monkeypatch):
    monkeypatch.setenv("FACTSTREAM_WEBHOOK_URL", (server := Webhook()).url)
    monkeypatch.setenv("FACTSTREAM_WEBHOOK_SECRET", "whsec_" + "A" * 32)
    yield server
    server.shutdown()


def publish(stream, *changes, at=None):
    messages = (write_change(change, stream.topics) for change in changes)
    stream.write((m._replace(timestamp_ms=at and milliseconds(at)) for m in messages), partition=0)


def items(*keys):
    return [added(post_id(key), revision="bafy") for key in keys]


def health():
    return asyncio.run(worker_health(load_settings(), "deliver"))


def test_a_replayed_batch_brings_no_deleted_post_back(stream, webhook):
    publish(stream, added("a"), added("b"), removed("a"), added("c"))
    records = stream.read(stream.topics.queue)

    async def twice():
        async with open_deliver_processors(load_settings()) as (processor,):
            for _ in range(2):
                await processor.run(records)

    asyncio.run(twice())
    assert (sorted(webhook.items), len(webhook.ids)) == (["b", "c"], 3)


def test_the_look_ahead_answers_in_any_order(stream, monkeypatch):
    monkeypatch.setattr("streams.queue.later_changes._OFFSETS_BACK", 2)
    posts = "abcabdefga"
    publish(stream, *map(added, posts))
    changes = list(map(read_change, stream.read(stream.topics.queue)))

    async def ask(places):
        async with aclosing(LaterChanges(stream.cluster)) as later:
            return [await later.supersede(changes[place]) for place in places]

    places = [9, 0, 1, 8, 3, 4, 2, 9, 1, 0]
    assert asyncio.run(ask(places)) == [posts[place] in posts[place + 1 :] for place in places]


def test_a_404_is_an_outage_for_all_and_a_dead_letter_for_one(stream, webhook, tmp_path):
    webhook.trouble = "404"
    publish(stream, *items("a", "b"), at=datetime.now(UTC) - timedelta(minutes=1))
    with started(tmp_path / "log", "worker", "deliver"):
        eventually(lambda: webhook.troubled > 8)
        assert (health().ok, "s for webhook" in health().detail) == (False, True)
        webhook.trouble = None
        publish(stream, *items("unwanted"))
        eventually(lambda: len(webhook.items) == 2)
        publish(stream, *items("c"))
        eventually(lambda: health().lag == 0)
        assert health().ok
    (letter,) = stream.read(stream.topics.dead_letters)
    assert (len(webhook.items), letter.key.decode()) == (3, post_id("unwanted"))
    assert dict(letter.headers)["detail"] == b"webhook: it answered 404 Not Found"


def test_an_upgrade_repeats_nothing_and_a_later_receiver_gets_the_backlog_by_itself(
    stream, webhook, tmp_path, monkeypatch
):
    async def deliver_as_the_first_release():
        cluster, group = stream.cluster, stream.topics.group_of("deliver")
        async with fencing_producer(cluster, group) as producer:
            await commit(
                cluster, producer, [], group, {(await cluster.partitions(stream.topics.queue))[0]: 1}
            )

    publish(stream, *items("old", "new"))
    asyncio.run(deliver_as_the_first_release())
    with started(tmp_path / "log", "worker", "deliver"):
        eventually(lambda: webhook.items)
    assert list(webhook.items) == [post_id("new")]

    ozone, webhook.trouble = Ozone(), "503"
    for name, value in {"URL": ozone.url, "DID": "did:plc:labeller", "PASSWORD": "password"}.items():
        monkeypatch.setenv(f"FACTSTREAM_OZONE_{name}", value)
    publish(stream, *items("newer"))
    with started(tmp_path / "log", "worker", "deliver"):
        eventually(lambda: len(ozone.reported) == 3 and webhook.troubled)
        webhook.trouble = None
        eventually(lambda: len(webhook.items) == 2)
    ozone.shutdown()


def test_a_change_that_needed_no_request_does_not_show_that_ozone_works(stream, tmp_path, monkeypatch):
    (ozone := Ozone()).trouble = "401"
    for name, value in {"URL": ozone.url, "DID": "did:plc:labeller", "PASSWORD": "wrong"}.items():
        monkeypatch.setenv(f"FACTSTREAM_OZONE_{name}", value)
    publish(stream, removed("not of Bluesky"), *items("a", "b"))
    with started(tmp_path / "log", "worker", "deliver"):
        eventually(lambda: ozone.troubled > 6)
        ozone.trouble = None
        eventually(lambda: len(ozone.reported) == 2, 30)
    ozone.shutdown()
