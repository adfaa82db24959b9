import asyncio
import json
from datetime import timedelta

from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from streams.core.failures import BadRecord
from streams.kafka.records import MAX_OUTPUT_BYTES, Message, source_of, write_dead_letter
from streams.queue.items import QueueChange, QueueItem
from streams.queue.records import write_change
from tests.audit.events import checked, screened
from tests.stack import eventually


def outcomes(result):
    return {row["post_id"]: row["outcome"] for row in result.rows}


def set_aside(stream, records, cause):
    failure = BadRecord(cause, "for this test")
    stream.write(
        write_dead_letter(r, failure, source_of(r), stream.topics, MAX_OUTPUT_BYTES) for r in records
    )


def test_each_letter_goes_through_once_more_as_its_own_record(stream, command, monkeypatch):
    padding = "x" * MAX_OUTPUT_BYTES
    stream.post({"id": "lost", "text": "Too long for now.", "padding": padding})
    (lost,) = stream.read(stream.topics.posts)
    stream.post(
        {"id": "long", "text": "Too long for now."},
        {"id": "cut", "text": "Too long for now.", "padding": padding},
        {"id": "empty"},
    )
    with monkeypatch.context() as before:
        before.setenv("FACTSTREAM_MAX_TEXT_CHARACTERS", "5")
        stream.work("screen")
    stream.drop(stream.topics.posts, lost)
    posts = stream.read(stream.topics.posts)

    listed = command("dead-letters")
    assert [row["cause"] for row in listed.rows] == ["invalid", "over_limit", "over_limit", "over_limit"]
    assert "1 invalid, 3 over_limit" in listed.stderr

    retried = command("dead-letters", "--retry", code=1)
    assert outcomes(retried) == {"long": "passed", "cut": "passed", "empty": "failed", "lost": "gone"}
    eventually(lambda: [row["post_id"] for row in command("dead-letters").rows] == ["empty"], 10)
    assert outcomes(command("dead-letters", "--retry", code=1)) == {"empty": "failed"}
    labels = command("replay").rows
    assert sorted(event["post_id"] for event in labels) == ["cut", "long"]
    sources = {record.key.decode(): source_of(record).model_dump(mode="json") for record in posts}
    assert all(event["source"] == sources[event["post_id"]] for event in labels)
    assert len(stream.read(stream.topics.posts)) == len(posts)
    assert sum(row["retried"] for row in command("dead-letters", "--all").rows) >= 4


def test_a_label_that_the_broker_refuses_holds_up_no_other_letter(stream, command):
    async def limit_the_labels():
        async with stream.cluster.admin() as admin:
            limit = {"max.message.bytes": "2000"}
            await admin.alter_configs([ConfigResource(ConfigResourceType.TOPIC, stream.topics.labels, limit)])

    asyncio.run(limit_the_labels())
    large = "\N{SNOWMAN}" * 1000
    stream.post({"id": large, "op": "delete"}, {"id": "small", "op": "delete"})
    set_aside(stream, stream.read(stream.topics.posts), "model_failed")
    retried = command("dead-letters", "--retry", code=1)
    assert outcomes(retried) == {large: "failed", "small": "passed"}
    assert eventually(lambda: [row["post_id"] for row in command("replay").rows], 10) == ["small"]


def test_a_rejected_item_is_delivered_only_if_the_queue_still_shows_it(
    stream, command, httpserver, monkeypatch
):
    def change(post_id, at=0, lifetime=timedelta(days=1)):
        item = QueueItem.of(checked(screened(post_id, at), at), lifetime)
        return write_change(QueueChange(entry=item, was_urgent=True), stream.topics)

    stream.write([change("waiting"), change("changed"), change("left"), change("expired", 0, timedelta(0))])
    set_aside(stream, stream.read(stream.topics.queue), "rejected")
    stream.write([change("changed", 1), Message(stream.topics.queue, b"left", None)])
    superseded = dict.fromkeys(["changed", "left", "expired"], "superseded")
    without_receiver = command("dead-letters", "--retry", code=1)
    assert outcomes(without_receiver) == {"waiting": "failed"} | superseded
    eventually(lambda: len(command("dead-letters").rows) == 1, 10)

    monkeypatch.setenv("FACTSTREAM_WEBHOOK_URL", httpserver.url_for("/hook"))
    monkeypatch.setenv("FACTSTREAM_WEBHOOK_SECRET", "whsec_" + "a" * 32)
    httpserver.expect_request("/hook").respond_with_data("")
    assert outcomes(command("dead-letters", "--retry")) == {"waiting": "passed"}
    ((request, _),) = httpserver.log
    assert "waiting" in request.get_data(as_text=True)


def test_a_record_that_the_queue_worker_could_not_read_goes_back_only_once_it_can_be_read(stream, command):
    stream.decide({"post_id": "readable", "label": "fake"}, {"post_id": "wrong", "label": "maybe"})
    set_aside(stream, stream.read(stream.topics.decisions) * 2, "invalid")
    retried = command("dead-letters", "--retry", code=1)
    assert (outcomes(retried), len(retried.rows)) == ({"readable": "passed", "wrong": "failed"}, 2)
    eventually(lambda: len(stream.read(stream.topics.decisions)) == 3, 10)
    first, again = (r for r in stream.read(stream.topics.decisions) if json.loads(r.value)["label"] == "fake")
    assert first.timestamp == again.timestamp, "which is the time of the decision"


def test_a_post_that_was_deleted_since_is_not_tried_again(stream, queue_worker, command):
    stream.post({"id": "gone", "text": "Eating garlic cures the flu."})
    set_aside(stream, stream.read(stream.topics.posts), "model_failed")
    stream.label(screened("gone", 5, "retracted"))
    assert outcomes(command("dead-letters", "--retry")) == {"gone": "superseded"}
    assert len(stream.read(stream.topics.labels)) == 1
