"""`worker queue`, and the commands that ask its database, on the real broker."""

import asyncio
import json
import random
import re
import subprocess
import sys
import uuid
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
import pytest
from aiokafka.admin import NewPartitions

from streams.app.database import open_database
from streams.app.kafka import open_cluster
from streams.app.workers import work
from streams.core.failures import Refusal
from streams.core.fields import digest
from streams.kafka.reading.ranges import group_health
from streams.kafka.records import Message, write_output
from streams.queue.binding import bind, unread_records
from streams.queue.items import QueueItem
from streams.queue.publisher import Publisher
from streams.settings import load_settings
from tests.audit.events import checked, screened
from tests.kafka.looping import running
from tests.kafka.stream import Stream
from tests.queue.stored import DAM, Stored, match, post, published_items, queue_changes
from tests.stack import eventually, started

READY = "the queue is up to date"
FIRST_RELEASE = "da9766e"


def write(cluster, *update, abort=False):
    async def run():
        await cluster.create_topics()
        async with cluster.producer(transactional_id=f"{cluster.topics.prefix}.test") as producer:
            await producer.begin_transaction()
            for each in update:
                message = each if isinstance(each, Message) else write_output(each, cluster.topics)
                await producer.send(message.topic, message.value, message.key, None, message.timestamp_ms)
            await producer.flush()
            await (producer.abort_transaction() if abort else producer.commit_transaction())
        await asyncio.sleep(0.1)  # The transaction's markers reach its partitions one by one.

    asyncio.run(run())


def decision(cluster, **fields):
    return Message(cluster.topics.decisions, None, json.dumps(fields).encode())


def settle(cluster):
    """Waits until all is stored and published, and gives the posts on the queue topic."""
    stored = Stored(open_database(load_settings()))
    eventually(lambda: not asyncio.run(unread_records(cluster, stored.database)))
    eventually(
        lambda: not stored.read(lambda c: c.exec_driver_sql("SELECT count(changed_at) FROM posts").scalar())
    )
    eventually(lambda: sorted(asyncio.run(published_items(cluster))) == stored.queued(), 10)
    return stored.queued()


def changes(cluster):
    return asyncio.run(queue_changes(cluster))


def refuted(post_id, at=0):
    return checked(screened(post_id, at), at + 1)


def test_items_come_and_go(cluster, database, factstream, tmp_path):
    names = ["edited", "deleted\0", "by-tool", "by-command", "stays"]
    write(cluster, *map(refuted, names), screened("quiet", label="low_risk"))
    assert "database is behind" in factstream("queue").stderr
    with started(tmp_path / "log", "worker", "queue") as worker:
        assert settle(cluster) == sorted(names)
        write(cluster, refuted("aborted"), screened("stays", 9, "retracted"), abort=True)
        for seconds in (2, 8, 30):  # A busy machine may need longer to queue it before it expires.
            then = datetime.now(UTC) - load_settings().queue_lifetime + timedelta(seconds=seconds)
            write(cluster, refuted("expires").model_copy(update={"labeled_at": then}))
            if "expires" in settle(cluster):
                break
        write(
            cluster,
            screened("edited", 5, "low_risk"),
            screened("deleted\0", 5, "retracted"),
            screened("late", 5, "retracted"),
            checked(screened("late"), 9),
            checked(screened("unsure"), 1, "unverified"),
            decision(cluster, post_id="by-tool", label="Fake", decided_at="0001-01-01T00:00:00+23:00"),
            decision(cluster, post_id="stays", label="maybe"),
            Message(cluster.topics.labels, b"stays", b"{oops"),
            Message(cluster.topics.dead_letters, None, b"no letter"),
        )
        (decided,) = factstream("decide", "by-command", "real").rows
        assert (decided["content_hash"], bool(decided["moderator"])) == ("content0", True)
        assert "no label is on record" in factstream("decide", "nobody", "real", code=2).stderr
        eventually(lambda: worker.metric("factstream_verdicts_overturned_total", verdict="refuted") == 1)
        eventually(lambda: worker.metric("factstream_queue_items") == 2)
        settle(cluster)

        deleted = screened("by-tool", 5, "retracted")
        write(cluster, deleted.model_copy(update={"labeled_at": datetime.now(UTC)}))
        listed = factstream("queue")
        stays, unsure = listed.rows
        assert (stays["post_id"], stays["label"], unsure["label"], listed.stderr) == (
            "stays",
            "refuted",
            "unverified",
            "",
        )
        assert (stays["explanation"], stays["sources"][0]["quote"]) == ("Not so.", "It stands.")
        assert worker.metric("factstream_decisions_total") == 2
        listening = psutil.Process(worker.process.pid).net_connections()
        assert [socket.laddr.ip for socket in listening if socket.status == "LISTEN"] == ["127.0.0.1"]
        settle(cluster)
    assert worker.process.returncode == 0

    removals = [
        (each.post_id, each.reason, each.decision)
        for each in changes(cluster)
        if not isinstance(each, QueueItem)
    ]
    assert Counter(removals) == Counter(
        [
            ("edited", "edited", None),
            ("deleted\0", "deleted", None),
            ("by-tool", "decided", "fake"),
            ("by-tool", "deleted", None),
            ("by-command", "decided", "real"),
            ("expires", "expired", None),
        ]
    )
    assert len(Stream(cluster).read(cluster.topics.dead_letters)) == 3


def test_replicas_share_the_work_and_a_kill_or_the_loss_of_the_topic_changes_nothing(
    cluster, database, tmp_path
):
    chance, events, expected = random.Random(0), [], set()
    for number in range(600):
        labels = chance.choices(
            ["supported", "refuted", "unverified", "low_risk", "retracted"], k=chance.randint(1, 3)
        )
        for version, label in enumerate(labels):
            is_checked = label not in {"low_risk", "retracted"}
            events += (
                post(f"p{number}", label=label, at=version * 2)
                if is_checked
                else [screened(f"p{number}", version * 2, label)]
            )
        if labels[-1] in {"refuted", "unverified"} and "retracted" not in labels:
            expected.add(f"p{number}")
    chance.shuffle(events)

    with (
        started(tmp_path / "first", "worker", "queue") as first,
        started(tmp_path / "second", "worker", "queue") as second,
    ):
        eventually(lambda: all(re.search(r"partitions=\[\d\]", w.log.read_text()) for w in (first, second)))
        eventually(lambda: asyncio.run(group_health(cluster, "queue")).workers == 2)
        write(cluster, *events[0::3])
        settle(cluster)
        assert all(worker.metric("factstream_batch_size_sum") for worker in (first, second))
        write(cluster, *events[1::3])
        first.process.kill()

        async def add_a_partition():
            async with cluster.admin() as admin:
                await admin.create_partitions({cluster.topics.labels: NewPartitions(3)})

        asyncio.run(add_a_partition())
        write(cluster, *events[2::3])
        assert settle(cluster) == sorted(expected)

    async def delete_the_topic():
        async with cluster.admin() as admin:
            await admin.delete_topics([cluster.topics.queue])

    asyncio.run(delete_the_topic())
    with started(tmp_path / "third", "worker", "queue") as third:
        third.wait_for(READY)
        settle(cluster)
    assert len(changes(cluster)) == len(expected) > 100


def test_a_change_that_was_sent_but_not_noted_is_not_sent_again(cluster, database, tmp_path, monkeypatch):
    write(cluster, refuted("a"), refuted("b"))
    monkeypatch.setattr(Publisher, "_note_sent", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        asyncio.run(asyncio.wait_for(work(load_settings(), "queue"), 60))
    assert eventually(lambda: len(changes(cluster))) == 2
    with started(tmp_path / "log", "worker", "queue"):
        assert settle(cluster) == ["a", "b"]
    assert len(changes(cluster)) == 2


def test_a_record_that_sets_off_a_bug_is_a_dead_letter_and_leaves_nothing_else_behind(
    cluster, database, monkeypatch
):
    def fragile(state, *_):
        return 1 / 0 if state.events[0].post_id == "poison" else None

    async def run():
        async with running(work(load_settings(), "queue")):
            await asyncio.to_thread(eventually, lambda: Stored(database).history("poison"))
            await asyncio.to_thread(settle, cluster)

    write(cluster, refuted("a"), refuted("poison"), refuted("b"))
    monkeypatch.setattr("streams.queue.state_store._recheck_mark", fragile)
    asyncio.run(run())
    assert Stored(database).queued() == ["a", "b"]
    assert [letter.cause for letter in Stored(database).history("poison").dead_letters] == ["stage_failed"]


def test_a_backup_restores_into_postgresql_and_catches_up_with_nothing_repeated_or_unerased(
    cluster, factstream, postgresql_server, tmp_path, monkeypatch
):
    with started(tmp_path / "before", "worker", "queue"):
        write(cluster, *post("erased", "A secret."), *post("decided"), *post("stays"))
        settle(cluster)
        assert factstream("database", "backup", tmp_path / "backup").rows[0]["items"] == 3
        factstream("erase", "--post", "erased")
        write(cluster, *post("new"), *post("brief"), Message(cluster.topics.labels, None, b"{"))
        settle(cluster)
        write(cluster, decision(cluster, post_id="decided", label="fake"), screened("brief", 5, "retracted"))
        assert settle(cluster) == ["new", "stays"]
    told = changes(cluster)
    assert "is in use" in factstream("database", "restore", tmp_path / "backup", code=2).stderr

    monkeypatch.setenv("FACTSTREAM_DATABASE_URL", postgresql_server.new_database())
    for command in ["worker", "queue"], ["queue"], ["replay"]:
        assert "have a database already" in factstream(*command, code=2).stderr
    factstream("database", "restore", tmp_path / "backup")
    with started(tmp_path / "after", "worker", "queue") as worker:
        worker.wait_for(READY)
        assert settle(cluster) == ["new", "stays"]
    assert Counter(changes(cluster)) == Counter(told)
    assert len(Stream(cluster).read(cluster.topics.dead_letters)) == 1
    assert (
        "secret"
        not in Stored(open_database(load_settings())).everything() + factstream("replay", code=1).stdout
    )


def test_a_database_is_refused_by_other_topics_and_a_lost_one_can_be_replaced(
    cluster, factstream, tmp_path, monkeypatch
):
    monkeypatch.setenv("FACTSTREAM_DATABASE_URL", f"sqlite:///{tmp_path}/first")
    with started(tmp_path / "log", "worker", "queue") as worker:
        worker.wait_for(READY)
        write(cluster, *post("erased"), *post("stays"))
        factstream("erase", "--post", "erased")
    other = open_cluster(load_settings().model_copy(update={"topic_prefix": uuid.uuid4().hex}))
    with pytest.raises(Refusal, match="belongs to other topics"):
        asyncio.run(bind(other, open_database(load_settings())))

    monkeypatch.setenv("FACTSTREAM_DATABASE_URL", f"sqlite:///{tmp_path}/second")
    assert not next(row for row in factstream("status").rows if row["part"] == "database")["ok"]
    factstream("database", "adopt")
    with started(tmp_path / "log", "worker", "queue") as worker:
        worker.wait_for(READY)
        assert settle(cluster) == ["stays"]
    monkeypatch.setenv("FACTSTREAM_DATABASE_URL", f"sqlite:///{tmp_path}/first")
    assert "is another installation's" in factstream("explain", "stays", code=2).stderr


@pytest.fixture(scope="module")
def first_release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first-release")
    archive = subprocess.run(
        ["git", "archive", FIRST_RELEASE, "streams"], capture_output=True, cwd=Path(__file__).parents[2]
    )
    if archive.returncode:
        pytest.skip("needs the repository's history")
    subprocess.run(["tar", "x"], input=archive.stdout, cwd=folder, check=True)
    return folder


def test_the_first_releases_home_and_topics_open_whole_and_receivers_see_no_change(
    cluster, database, first_release, factstream, home, tmp_path
):
    def old(*arguments):
        unknown = [
            f"-uFACTSTREAM_{name}" for name in ("DATABASE_URL", "FOLLOW_METRICS_PORT", "TRENDS_METRICS_PORT")
        ]
        return ["env", *unknown, sys.executable, "-m", "streams", *arguments]

    def old_rows(*arguments):
        return [
            json.loads(line)
            for line in subprocess.check_output(old(*arguments), cwd=first_release).splitlines()
        ]

    def as_released(event):
        value = event.model_dump_json(
            exclude={
                "author": True,
                "cause": True,
                "post": True,
                "language": True,
                "matches": {"__all__": {"claim", "stance", "via", "trusted", "says_more"}},
            }
        )
        return write_output(event, cluster.topics)._replace(value=value.encode())

    stream, names = Stream(cluster), ["dropped", "stays", "decided", "reversed", "deleted", "edited"]
    with subprocess.Popen(
        old("worker", "queue"), cwd=first_release, stderr=subprocess.PIPE, text=True
    ) as released:
        try:
            assert any(READY in line for line in released.stderr)
            stream.write(map(as_released, post("dropped", DAM, match(), label="refuted")))
            dropped = stream.read(cluster.topics.labels)
            stream.write(as_released(event) for id in names[1:] for event in post(id))
            stream.write(
                [as_released(screened("quiet", label="low_risk")), Message(cluster.topics.labels, None, b"{")]
            )
            assert len(old_rows("queue")) == len(names)
            stream.decide(
                *({"post_id": id, "label": "fake"} for id in ("decided", "reversed", "quiet", "edited"))
            )
            old_rows("queue")
            stream.decide({"post_id": "reversed", "label": "real"})
            stream.write(
                map(
                    as_released,
                    [
                        screened("deleted", 5, "retracted"),
                        screened("edited", 61, "low_risk").model_copy(
                            update={"labeled_at": datetime.now(UTC)}
                        ),
                    ],
                )
            )
            listed, explained = old_rows("queue"), old_rows("explain", "deleted")[0]
        finally:
            released.terminate()
    stream.drop(cluster.topics.labels, dropped[-1])
    told, state = changes(cluster), home / "queue" / digest(cluster.servers, cluster.topics.prefix)[:8]
    assert state.exists()

    with started(tmp_path / "log", "worker", "queue") as worker:
        worker.wait_for(READY)
        assert settle(cluster) == ["dropped", "stays"]
        assert Counter(changes(cluster)) == Counter(told)
        for was, now in zip(listed, factstream("queue").rows, strict=True):
            same = was.keys() - {"matches", "copies"}
            assert {key: now[key] for key in same} == {key: was[key] for key in same}
        events = factstream("explain", "deleted").rows[0]["events"]
        assert [e["verdict"] for e in events] == [e["verdict"] for e in explained["events"]]
        assert factstream("explain", "reversed").rows[0]["decision"] == "real"
        long_kept = [
            row["detail"].split()[0] for row in factstream("status").rows if row["part"] == "retention"
        ]
        assert long_kept == [cluster.topics.decisions, cluster.topics.labels]
        factstream("decide", "reversed", "--undo")
        assert settle(cluster) == ["dropped", "reversed", "stays"]
    assert (len(stream.read(cluster.topics.dead_letters)), state.exists()) == (1, False)
