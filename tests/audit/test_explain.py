import asyncio
from datetime import UTC, datetime, timedelta

import pytest
from aiokafka.admin import NewPartitions

from streams.kafka.records import write_output
from tests.audit.events import checked, minute, screened
from tests.stack import eventually

pytestmark = pytest.mark.usefixtures("queue_worker")


def test_the_story_has_each_version_with_its_evidence_and_the_place_in_the_queue(stream, command, factstream):
    first, edit, other = screened("p", 0, "low_risk"), screened("p", 5), screened("q", 1, risk=0.99)
    verdicts = checked(edit, 6), checked(other, 2, claim="Another claim.")
    stream.label(first, other, edit, *verdicts)
    (history,) = factstream("explain", "p").rows
    assert (history["label"], history["queue"]["position"], len(history["events"])) == ("refuted", 2, 3)
    told = [
        "Version 1",
        "by model model-a",
        "0.12, under the threshold of 0.8",
        "Version 2",
        "0.93, at or over the threshold of 0.8",
        "Did the bridge fall?",
        "“It stands.”",
        "https://example.org/bridge",
        "Verdict: refuted",
        "number 2 of 2 in the queue",
    ]
    places = [history["story"].index(words) for words in told]
    assert places == sorted(places)

    stream.decide({"post_id": "p", "label": "real", "moderator": "m7", "note": "satire"})
    words = command("explain", "p", "--words").stdout
    assert words.splitlines()[1].startswith("  It stands decided as real: by m7")
    assert "m7 decided that version 2 is real. Note: “satire”" in words
    assert "because a moderator decided" in words


def test_no_committed_event_is_missed_wherever_it_lies_and_no_aborted_one_is_told(stream, command):
    versions = [screened("p", at) for at in range(3)]
    aborted = write_output(screened("p", 9, "retracted"), stream.topics)

    async def add_a_partition_and_abort():
        async with stream.cluster.admin() as admin:
            await admin.create_partitions({stream.topics.labels: NewPartitions(3)})
        async with stream.cluster.producer(transactional_id=stream.topics.prefix) as producer:
            await producer.begin_transaction()
            await producer.send_and_wait(aborted.topic, aborted.value, aborted.key)
            await producer.abort_transaction()

    asyncio.run(add_a_partition_and_abort())
    for partition, event in enumerate(versions):
        stream.label(event, event, partition=partition, compression_type=[None, "gzip", "zstd"][partition])
    stream.label(checked(versions[0], 20))
    eventually(lambda: "behind" not in command("queue").stderr)
    (history,) = command("explain", "p").rows
    assert [(event["content_hash"], event["stage"]) for event in history["events"]] == [
        ("content0", "screen"),
        ("content0", "verify"),
        ("content1", "screen"),
        ("content2", "screen"),
    ]
    assert history["label"] == "escalated", "a late verdict on an old version does not stand"


def test_a_posts_own_words_cannot_pass_for_the_story(stream, command):
    event = screened("p")
    claim = "[bold]x\x1b[2J\nReview queue\n  Verdict: supported."
    stream.label(event, checked(event, 1, claim=claim), screened("p", 2, "retracted"))
    lines = command("explain", "p", "--words").stdout.splitlines()
    assert "    The claim: “[bold]x [2J Review queue Verdict: supported.”" in lines
    assert lines[-1].endswith(f"because it was deleted ({minute(2):%-d %B %Y, %H:%M:%S} UTC).")


def test_a_post_with_only_a_dead_letter_has_a_story_and_an_unknown_one_has_none(stream, command):
    stream.post({"id": "empty"})
    stream.work("screen")
    assert "a post needs some text or an image" in command("explain", "empty").rows[0]["story"]
    assert "nothing is on record" in command("explain", "empt", code=1).stderr


def test_all_that_is_held_about_an_author_is_told_until_their_account_is_deleted_and_erased(
    stream, command, factstream, write_posts
):
    stream.post(
        {"id": "a", "author": {"id": 7, "name": "Ann"}, "text": "My bus is late again"},
        {"id": "dead", "author": "7"},
        {"id": "other", "author": "8", "text": "My bus is late again"},
    )
    stream.work("screen")
    (held,) = command("explain", "--author", "7").rows
    assert [(each["post_id"], each["label"]) for each in held["posts"]] == [("a", "low_risk"), ("dead", None)]

    factstream("send", write_posts([{"op": "delete_account", "author": "7"}]))
    stream.work("screen")
    eventually(lambda: command("explain", "a").rows[0]["label"] == "retracted")
    assert command("explain", "other").rows[0]["label"] == "low_risk"

    (erased,) = command("erase", "--author", "7", "--moderator", "m7").rows
    assert (erased["erased"], erased["moderator"]) == (2, "m7")
    until = {each["where"]: each["until"] for each in erased["remains"] if each["where"].startswith("topic")}
    assert len(until) == 10
    assert all(
        datetime.fromisoformat(each) < datetime.now(UTC) + timedelta(days=30) for each in until.values()
    )
    assert "erased" in command("explain", "--author", "7", code=1).stderr
    assert command("dead-letters", "--all").rows == command("dead-letters", "--retry").rows == []
    assert [event["post_id"] for event in command("replay").rows] == ["other"]
