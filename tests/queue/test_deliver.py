"""Delivery, to stand-ins written from the Standard Webhooks specification and from Ozone's lexicons."""

import asyncio
import base64
import hmac
import json
import time
from datetime import timedelta

import pytest
from werkzeug import Response

from streams.app.queue import open_deliver_processors
from streams.core.failures import Outage, Refusal
from streams.kafka.reading.ranges import read_topic
from streams.queue.items import QueueChange, QueueItem, Removal, is_urgent
from streams.queue.records import write_change
from streams.settings import load_settings
from tests.audit.events import checked, minute, screened
from tests.stack import eventually, started

KEY = b"a key of thirty-two bytes, or so"
URI = "at://did:plc:someone/app.bsky.feed.post/3k"


def added(post_id, label="refuted", days=1, was_urgent=False, **fields):
    item = QueueItem.of(checked(screened(post_id, **fields), 1, label), timedelta(days=days))
    return QueueChange(entry=item, was_urgent=was_urgent or is_urgent(item))


def removed(post_id, was_urgent=True, revision=None):
    return QueueChange(
        entry=Removal.of(post_id, "deleted", post_id, minute(2), revision), was_urgent=was_urgent
    )


async def deliver(*changes):
    """The outcomes of each receiver in turn."""
    async with open_deliver_processors(load_settings()) as processors:
        return [(await each.stage([change]))[0] for each in processors for change in changes]


class Hook:
    """Checks each signature, and answers with what is in `answers` before it accepts anything."""

    def __init__(self):
        self.answers, self.ids, self.accepted = [], [], []

    def __call__(self, request):
        id, timestamp = request.headers["webhook-id"], request.headers["webhook-timestamp"]
        signed = hmac.digest(KEY, f"{id}.{timestamp}.".encode() + request.data, "sha256")
        assert request.headers["webhook-signature"] == f"v1,{base64.b64encode(signed).decode()}"
        assert abs(int(timestamp) - time.time()) < 300
        self.ids.append(id)
        if self.answers:
            return self.answers.pop(0)
        if request.json["data"]["post_id"] == "unwanted":
            return Response(status=422)
        self.accepted.append((request.json["type"].rpartition(".")[2], request.json["data"]["post_id"]))
        return Response(status=204)


@pytest.fixture
def hook(httpserver, monkeypatch):
    httpserver.expect_request("/hook/secret-path", "POST").respond_with_handler(hook := Hook())
    monkeypatch.setenv("FACTSTREAM_WEBHOOK_URL", httpserver.url_for("/hook/secret-path"))
    monkeypatch.setenv("FACTSTREAM_WEBHOOK_SECRET", f"whsec_{base64.b64encode(KEY).decode()}")
    yield hook
    httpserver.check_handler_errors()


@pytest.fixture
def ozone(httpserver, monkeypatch):
    events = {}

    def emit_event(request):
        assert (request.authorization.username, request.authorization.password) == ("admin", "pass:word")
        body = request.json
        assert body["createdBy"] == "did:plc:labeller"
        assert body["subject"].keys() == {"$type", "uri", "cid"}
        if body["subject"]["cid"] == "no cid":
            return Response(json.dumps({"error": "InvalidRequest", "message": "pass:word"}), 400)
        if (key := (body["event"]["$type"], body["externalId"], body["subject"]["uri"])) in events:
            return Response(json.dumps({"error": "DuplicateExternalId"}), 400)
        events[key] = body["event"]
        return Response(json.dumps({"id": len(events)}))

    httpserver.expect_request("/xrpc/tools.ozone.moderation.emitEvent", "POST").respond_with_handler(
        emit_event
    )
    monkeypatch.setenv("FACTSTREAM_OZONE_URL", httpserver.url_for("/"))
    monkeypatch.setenv("FACTSTREAM_OZONE_DID", "did:plc:labeller")
    monkeypatch.setenv("FACTSTREAM_OZONE_PASSWORD", "pass:word")
    yield events
    httpserver.check_handler_errors()


async def test_a_receiver_that_is_down_loses_nothing_and_one_that_rejects_makes_a_dead_letter(
    cluster, hook, tmp_path
):
    hook.answers = [Response(status=503), Response(status=401)]
    await cluster.create_topics()
    async with cluster.producer() as producer:
        for change in [added("a"), added("deleted"), added("unwanted"), added("b"), removed("deleted")]:
            m = write_change(change, cluster.topics)
            await producer.send_and_wait(m.topic, m.value, m.key, partition=0, headers=list(m.headers))
    with started(tmp_path / "log", "worker", "deliver") as worker:
        eventually(lambda: worker.metric("factstream_dead_letters_total", cause="rejected"))
        eventually(lambda: len(hook.accepted) == 3)
        assert worker.metric("factstream_outages_total", service="webhook") == 2

    assert sorted(hook.accepted) == [("added", "a"), ("added", "b"), ("removed", "deleted")]
    assert (len(hook.ids), len(set(hook.ids))) == (6, 4)
    (letter,) = [r async for batch in read_topic(cluster, cluster.topics.dead_letters) for r in batch]
    assert (letter.key, dict(letter.headers)["detail"]) == (b"unwanted", b"the webhook answered 422")
    assert "secret-path" not in worker.log.read_text()


async def test_only_refuted_and_matched_posts_are_delivered_unless_all_are_asked_for(hook, monkeypatch):
    changes = [
        added("unsure", "unverified"),
        removed("unsure", was_urgent=False),
        added("expired", days=0),
        added("no-longer-refuted", "unverified", was_urgent=True),
    ]
    await deliver(*changes)
    assert hook.accepted == [("removed", "no-longer-refuted")]
    monkeypatch.setenv("FACTSTREAM_DELIVER", "all")
    await deliver(*changes)
    assert hook.accepted[1:] == [("added", "unsure"), ("removed", "unsure"), ("added", "no-longer-refuted")]


@pytest.mark.parametrize(
    "answer", [Response(status=429, headers={"Retry-After": "600"}), Response(status=410)]
)
async def test_a_webhook_that_asks_to_be_left_alone_is(hook, answer):
    hook.answers = [answer]
    async with open_deliver_processors(load_settings()) as (processor,):
        webhook = processor.stage.receiver
        await asyncio.gather(webhook.send(added("a").entry), return_exceptions=True)
        with pytest.raises(Outage):
            await webhook.send(added("b").entry)
    assert len(hook.ids) == 1


async def test_ozone_gets_one_report_and_hears_of_its_withdrawal(ozone):
    item = added(URI, revision="bafy")
    rechecked = item.model_copy(update={"entry": item.entry.model_copy(update={"event_id": "later"})})
    assert await deliver(item, rechecked, removed(URI, revision="bafy"), removed("p1")) == [[]] * 4
    report, comment = ozone.values()
    assert report["reportType"] == "com.atproto.moderation.defs#reasonMisleading"
    assert report["comment"] == "factstream: refuted. Not so.\nhttps://example.org/bridge"
    assert comment["$type"] == "tools.ozone.moderation.defs#modEventComment"


async def test_what_ozone_cannot_take_still_reaches_the_webhook_once(ozone, hook):
    *_, not_bluesky, invalid = await deliver(added("p1"), added(URI, revision="no cid"))
    assert "at:// URI" in str(not_bluesky)
    assert str(invalid) == "Ozone answered 400 InvalidRequest"
    assert hook.accepted == [("added", "p1"), ("added", URI)]


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"WEBHOOK_URL": "https://example.org"}, "needs webhook_secret"),
        ({"WEBHOOK_URL": "example.org/hunter2", "WEBHOOK_SECRET": "hunter2"}, "http.s. URL.*base64"),
        ({"OZONE_URL": "https://example.org"}, "needs ozone_did"),
    ],
)
async def test_a_receiver_that_is_half_set_up_is_named(variables, words, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(f"FACTSTREAM_{name}", value)
    with pytest.raises(Refusal, match=words) as refusal:
        await deliver()
    assert "hunter2" not in str(refusal.value)
