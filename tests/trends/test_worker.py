"""A rumour, from its posts to its decision, on real Kafka with real models."""

import asyncio
from contextlib import ExitStack

import pytest

from streams.app.health import retention_health, worker_health
from streams.core.sighting import Sighting
from streams.kafka.records import Message
from streams.settings import load_settings
from tests.audit.conftest import command  # noqa: F401
from tests.stack import eventually, started

RUMOUR = [
    "The bridge at Fenwick has been declared unsafe and could collapse any day.",
    "Engineers say Fenwick bridge is about to collapse, and the council is keeping it open",
    "Do not drive over the Fenwick bridge, inspectors found it is close to collapsing",
]
DENIAL = "No, the bridge at Fenwick is not unsafe and is not about to collapse. That is a hoax."
OTHER = "The county hospital has run out of oxygen and is turning patients away."


def told(name, texts, count, **fields):
    return [
        {"id": f"{name}-{n}", "author": f"{name}-author-{n}", "text": texts[n % len(texts)], **fields}
        for n in range(count)
    ]


@pytest.fixture
def worker(stream, tmp_path):
    with ExitStack() as workers:
        yield lambda role, log="": workers.enter_context(
            started(tmp_path / f"{log or role}.log", "worker", role)
        )


def test_a_rumour_is_raised_once_over_a_kill_and_decided_once(stream, worker, command):  # noqa: F811
    def claims():
        return [line for line in command("queue", "--claims").rows if line["growth"] is not None]

    def is_read():
        return asyncio.run(worker_health(load_settings(), "trends")).lag == 0

    trends, _, _ = map(worker, ["trends", "queue", "verify"])
    stream.write([Message(stream.topics.sightings, b"key", value) for value in (b"{", b"", None)])
    stream.post(
        *told("early", RUMOUR, 4),
        *told("greeting", ["Good morning everyone, hope you all have a lovely day!"], 12),
        *told("alone", [OTHER], 12, author="one account"),
        *told("private", [OTHER], 12, visibility="private"),
        *told("history", [OTHER], 12, created_at="2020-01-01T00:00:00Z"),
    )
    stream.work("screen")
    eventually(is_read)
    assert not claims()

    trends.process.kill()
    stream.post(*told("late", RUMOUR, 5), *told("denial", [DENIAL], 1))
    stream.work("screen")
    trends = worker("trends")
    (claim,) = eventually(lambda: [line for line in claims() if len(line["examples"]) == 3])
    assert (claim["reach"], claim["growth"], claim["text"] in RUMOUR) == (10, 10, True)
    assert len({example["text"] for example in claim["examples"]}) == 3

    standby = worker("trends", "standby")
    standby.wait_for("standing by")
    trends.process.kill()
    stream.post(*told("later", RUMOUR, 6))
    stream.work("screen")
    standby.wait_for("working")
    eventually(lambda: [line["reach"] for line in claims()] == [16])
    assert f"the spreading claim {claim['claim_id']}" in command("explain", "later-1").rows[0]["story"]
    command("erase", "--author", "later-author-0")
    assert [line["reach"] for line in claims()] == [15]

    command("decide", "--claim", claim["claim_id"], "fake")
    eventually(lambda: not claims() and command("explain", "later-3").rows[0]["decision"] == "fake")
    assert command("explain", "denial-0").rows[0]["decision"] is None
    checks = [r for r in stream.read(stream.topics.labels) if b'"cause":"spreading"' in r.value]
    assert len(checks) == 3

    kept = stream.read(stream.topics.sightings)[3:], stream.read(stream.topics.trends_changelog)
    assert not [r for records in kept for r in records if b"Fenwick" in (r.value or b"")]
    assert sum(bool(Sighting.model_validate_json(r.value).words) for r in kept[0]) == 16 + 12
    assert "Traceback" not in trends.log.read_text() + standby.log.read_text()


def test_status_accepts_the_retention_of_new_topics(stream):
    assert asyncio.run(retention_health(load_settings())) == []
