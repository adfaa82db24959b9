import asyncio
from datetime import timedelta

from aiokafka.admin import NewPartitions

from streams.kafka.records import Message, write_output
from streams.queue.items import QueueItem
from tests.audit.events import checked, minute, screened


def test_the_story_has_each_version_with_its_evidence_and_the_place_in_the_queue(stream, command, factstream):
    first, edit, other = screened("p", 0, "low_risk"), screened("p", 5), screened("q", 1, risk=0.99)
    verdicts = checked(edit, 6), checked(other, 2, claim="Another claim.")
    stream.label(first, other, edit, *verdicts)
    assert "has not listed it yet" in command("explain", "p").rows[0]["story"]

    items = [QueueItem.of(verdict, timedelta(days=14)) for verdict in verdicts]
    stream.write(
        Message(stream.topics.queue, i.post_id.encode(), i.model_dump_json().encode()) for i in items
    )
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
    # More than one fetch holds.
    stream.label(*(screened(f"other{n}", reason="x" * 900_000) for n in range(3)), partition=0)
    for partition, event in enumerate(versions):
        stream.label(event, event, partition=partition, compression_type=[None, "gzip", "zstd"][partition])
    stream.label(checked(versions[0], 20))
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
