"""On one secured broker and one secured Triton. Each role has a login of its own, and its documented ACLs."""

import asyncio
import json
import traceback
import uuid

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import NewTopic
from aiokafka.protocol.metadata import MetadataRequest

from streams.app.health import all_health, triton_health
from streams.core.failures import Outage, Refusal
from streams.kafka.access import access_problems, wait_for_access
from streams.kafka.admin.acls import Acl, roles_by_acl
from streams.kafka.reading.dead_letters import dead_letters
from streams.kafka.reading.ranges import group_health, read_topic
from streams.settings import Settings
from tests.connection.secured_servers import (
    MARK,
    MISADVERTISED,
    PASSWORD,
    WORKERS,
    cluster_of,
    documented_acls,
    printed,
)
from tests.firehose.following import following, once_all_came
from tests.firehose.servers import JetstreamServer
from tests.kafka.labels import replay_labels
from tests.queue.stored import published_items
from tests.stack import eventually

CODECS = ["gzip", "snappy", "lz4", "zstd"]
NO_TLS = {"kafka_tls": False, "kafka_ca_file": None}
NO_LOGIN = dict.fromkeys(["kafka_user", "kafka_password", "kafka_sasl_mechanism"])


def labels(cluster):
    async def read():
        return [event async for event in replay_labels(cluster, None, None)]

    return asyncio.run(read())


def test_the_manual_and_the_command_list_the_same_acls():
    listed = {Acl(*(row[field] for field in Acl._fields)): row["roles"] for row in printed("acls")}
    assert listed == documented_acls()


def test_all_works_with_topics_made_beforehand_and_the_least_acls(
    secured, workers, factstream, use, examples, server
):
    use(secured.login("commands") | secured.triton() | {"home": workers["queue"].log.with_name("home")})
    cluster = cluster_of(secured.anonymous())
    sent = factstream("send", examples / "posts.jsonl", "--wait")
    checked = {row["post_id"] for row in sent.rows if row["stage"] == "verify"}
    assert checked
    assert {e.event_id for e in labels(cluster)} == {row["event_id"] for row in sent.rows}

    eventually(lambda: asyncio.run(published_items(cluster)).keys() == checked, 30)
    eventually(lambda: any(request.path == "/hook" for request, _ in server.log), 30)
    replayed, queued = factstream("replay"), factstream("queue")
    assert len(replayed.rows) == len(sent.rows)
    assert {row["post_id"] for row in queued.rows} == checked

    decided = factstream("decide", min(checked), "real")
    eventually(lambda: len(asyncio.run(published_items(cluster))) < len(checked), 30)
    factstream("decide", "--claim", queued.rows[-1]["claim_id"], "fake")
    workers["verify"].wait_for("compared recent posts", 60)
    remains = factstream("erase", "--post", max(checked)).rows[0]["remains"]
    assert all(each["until"] for each in remains if each["where"].startswith("topic"))
    groups = [name.replace("deliver", "deliver.webhook") for name in WORKERS if name != "trends"]
    eventually(lambda: not any(asyncio.run(group_health(cluster, name)).lag for name in groups), 30)
    factstream("send", examples / "rumour.jsonl")
    eventually(lambda: any(event.cause == "spreading" for event in labels(cluster)), 60)
    assert asyncio.run(
        cluster.committed("factstream.trends", asyncio.run(cluster.partitions("factstream.sightings")))
    )

    said = [run.stdout + run.stderr for run in (sent, replayed, queued, decided)]
    logs = [worker.log.read_text() for worker in workers.values()]
    assert not any("ACL" in log for log in logs)
    assert MARK not in "".join(said + logs)


def test_every_codec_a_missing_key_and_a_tombstone_reach_the_screen(secured, workers):
    cluster = cluster_of(secured.login("commands"))

    async def produce():
        for codec in CODECS:
            async with cluster.producer(compression_type=codec) as producer:
                post = json.dumps({"id": codec, "text": "The library is closed on Monday. " * 4}).encode()
                await producer.send_and_wait(cluster.topics.posts, post)
                await producer.send_and_wait(cluster.topics.posts, None, codec.encode())

    def seen():
        return [(e.post_id, e.label) for e in labels(cluster) if e.post_id in CODECS and e.stage == "screen"]

    asyncio.run(produce())
    eventually(lambda: len(seen()) == 2 * len(CODECS), 30)
    assert seen() == [(codec, label) for codec in CODECS for label in ("low_risk", "retracted")]


def test_a_dead_letter_can_be_retried_with_the_least_acls(secured, workers, factstream, use):
    cluster = cluster_of(secured.login("commands"))

    async def produce():
        async with cluster.producer() as producer:
            await producer.send_and_wait(cluster.topics.posts, b'{"id": "odd", "op": 7}')

    async def listed():
        return [letter.post_id async for letter in dead_letters(cluster, lambda _: None)]

    asyncio.run(produce())
    assert eventually(lambda: asyncio.run(listed()), 30) == ["odd"]
    use(secured.login("retry") | secured.triton() | {"home": workers["queue"].log.with_name("home")})
    assert [row["outcome"] for row in factstream("dead-letters", "--retry", code=1).rows] == ["failed"]


def test_a_firehose_is_followed_with_the_least_acls(secured, prepared, use, tmp_path):
    cluster = cluster_of(secured.anonymous())
    use(secured.login("follow") | {"follow_metrics_port": 0})
    with JetstreamServer(2) as server, following(server, tmp_path / "log") as follower:
        once_all_came(cluster, [server.post("gone", operation="delete")])
    assert "ACL" not in follower.log.read_text()


def test_a_running_worker_waits_for_an_acl_that_was_taken_away(secured, workers):
    cluster, acl = cluster_of(secured.anonymous()), Acl("topic", "factstream.labels", "Write")

    async def revoke_and_post():
        await secured.revoke("screen", [acl])
        async with cluster.producer() as producer:
            await producer.send_and_wait(cluster.topics.posts, b'{"id": "late", "op": "delete"}')

    asyncio.run(revoke_and_post())
    workers["screen"].wait_for("an ACL is missing", 30)
    asyncio.run(secured.grant("screen", [acl]))
    assert len(eventually(lambda: [e for e in labels(cluster) if e.post_id == "late"], 30)) == 1


@pytest.mark.parametrize("codec", CODECS)
async def test_what_javas_codecs_write_can_be_read(secured, codec):
    cluster, values = cluster_of(secured.anonymous()), [b"small", b"large " * 100_000]
    async with cluster.admin() as admin, cluster.producer() as producer:
        await admin.create_topics([NewTopic(codec, 1, 1, None, {"compression.type": codec})])
        for value in values:
            await producer.send_and_wait(codec, value)
    assert [record.value async for batch in read_topic(cluster, codec) for record in batch] == values


async def test_each_missing_acl_is_named_until_it_is_granted(secured, prepared):
    cluster = cluster_of(secured.login("newcomer"))
    missing = roles_by_acl(cluster.topics, WORKERS)
    while missing:
        named = [f"missing ACL: {acl}, for {', '.join(roles)}" for acl, roles in missing.items()]
        assert await access_problems(cluster, WORKERS) == named
        await secured.grant("newcomer", granted := list(missing)[::2])
        missing = {acl: roles for acl, roles in missing.items() if acl not in granted}
    assert await access_problems(cluster, WORKERS) == []


async def test_status_names_missing_topics_and_acls_and_creates_nothing(secured, factstream, use):
    settings = secured.login("tenant") | secured.triton() | {"topic_prefix": "bare", "posts_topic": "theirs"}
    cluster, superuser = cluster_of(settings), cluster_of(secured.anonymous(), topic_prefix="bare")
    read_only = [Acl("topic", "bare.", "Read", "prefixed"), Acl("topic", "theirs", "Read")]
    await secured.grant("tenant", read_only)
    use(settings)
    rows = factstream("status").rows
    assert [(row["part"], row["ok"]) for row in rows[:2]] == [("kafka", True), ("triton", True)]
    details = "\n".join(row["detail"] for row in rows if row["part"] == "access")
    assert "posts_topic is theirs, but Kafka has no such topic" in details
    assert "missing topic: bare.labels" in details
    assert "missing ACL: Write on topic bare.labels, for screen, verify, queue" in details
    assert "missing ACL: Write on transactional-id bare.screen.*" in details

    with pytest.raises(
        Refusal, match=r"missing topic: bare\.labels.*missing ACL: Read on group bare\.verify"
    ):
        await wait_for_access(cluster, "verify")
    with pytest.raises(Refusal, match=r"missing topic: bare\.labels"):
        await cluster.create_topics()

    # This login may create topics, and the broker would on a mere look-up.
    assert await access_problems(superuser, WORKERS) == []
    assert await superuser.partitions("theirs") == []
    async with superuser.admin() as admin:
        assert not [name for name in await admin.list_topics() if name.startswith(("bare", "theirs"))]


async def test_a_topic_that_we_may_not_read_is_not_taken_for_an_empty_one(secured, prepared):
    with pytest.raises(Outage, match=r"ACL is missing.*factstream\.labels"):
        await anext(replay_labels(cluster_of(secured.login("tenant")), None, None))


async def test_the_check_leaves_an_open_transaction_alone(secured):
    cluster = cluster_of(secured.anonymous(), topic_prefix=uuid.uuid4().hex, partitions=1)
    await cluster.create_topics()
    topics = cluster.topics
    async with cluster.producer(transactional_id=f"{topics.group_of('screen')}.{topics.posts}.0") as producer:
        async with producer.transaction():
            await producer.send_and_wait(topics.labels, b"ours")
            assert await access_problems(cluster, WORKERS) == []
        async with cluster.consumer(auto_offset_reset="earliest") as consumer, cluster.with_timeout():
            consumer.assign([TopicPartition(topics.labels, 0)])
            assert (await consumer.getone()).value == b"ours"


async def test_only_our_own_topics_are_looked_up(secured, monkeypatch):
    asked, build = [], MetadataRequest.build

    def watched(request, struct):
        asked.append((built := build(request, struct)).topics)
        return built

    monkeypatch.setattr(MetadataRequest, "build", watched)
    settings = secured.anonymous() | {"topic_prefix": "few", "partitions": 1, "serve_model": "worker"}
    await cluster_of(settings).create_topics()
    kafka, *_ = await all_health(Settings(**settings))
    assert kafka.ok
    assert None not in asked
    assert {name.partition(".")[0] for names in asked for name in names} == {"few"}


async def test_a_login_travels_in_the_clear_only_if_tls_is_turned_off(secured):
    login = secured.login("tenant") | {"kafka_servers": secured.at("SASL_PLAINTEXT"), "kafka_ca_file": None}
    with pytest.raises(Refusal, match="does not speak TLS"):
        await cluster_of(login).partitions()
    assert await cluster_of(login, kafka_tls=False, kafka_password=f"{PASSWORD}\n").partitions() == []


@pytest.mark.parametrize(
    ("listener", "wrong", "words"),
    [
        ("SASL_SSL", {"kafka_password": f"{MARK}-wrong"}, "turned down the login"),
        ("SASL_SSL", {"kafka_sasl_mechanism": "scram-sha-512"}, "turned down the login"),
        ("SASL_SSL", {"kafka_ca_file": "stranger-ca.pem"}, "cannot be trusted.*kafka_ca_file"),
        ("SASL_SSL", {"kafka_ca_file": None}, "cannot be trusted.*kafka_ca_file"),
        ("SASL_SSL", {"host": "localhost"}, "Hostname mismatch"),
        ("SASL_SSL", NO_TLS, "speaks TLS"),
        ("SASL_SSL", NO_LOGIN, "wants a login.*PLAIN or SCRAM-SHA-256 or SCRAM-SHA-512"),
        ("SASL_PLAINTEXT", NO_TLS | {"kafka_sasl_mechanism": "SCRAM-SHA-256"}, "it takes PLAIN$"),
        ("PLAINTEXT", {}, "does not speak TLS"),
        ("PLAINTEXT", NO_TLS, "takes no login"),
        ("SSL", NO_LOGIN, "wants a client certificate"),
        (
            "SSL",
            NO_LOGIN | {"kafka_certificate_file": "stranger.pem", "kafka_key_file": "stranger.key"},
            "wants a client certificate that it trusts",
        ),
    ],
)
async def test_a_worker_that_kafka_turns_down_stops_and_says_why(
    secured, monkeypatch, listener, wrong, words
):
    monkeypatch.chdir(secured.folder)
    settings = secured.login("tenant") | wrong
    settings["kafka_servers"] = secured.at(listener, settings.pop("host", "127.0.0.1"))
    with pytest.raises(Refusal, match=words) as refusal:
        async with asyncio.timeout(30):
            await wait_for_access(cluster_of(settings), "screen")
    assert MARK not in "".join(traceback.format_exception(refusal.value))


def test_a_wrong_password_ends_a_worker_and_fails_status(secured, factstream, use):
    use(secured.login("screen") | secured.triton() | {"kafka_password": MARK, "screen_metrics_port": 0})
    worker, status = factstream("worker", "screen", code=2), factstream("status", code=1)
    assert "turned down the login" in worker.stderr
    assert "turned down the login" in status.rows[0]["detail"]
    assert MARK not in worker.stderr + status.stdout + status.stderr


async def test_an_advertised_address_that_cannot_be_reached_is_named(secured):
    with pytest.raises(Outage, match=f"{secured.at('nowhere')}.*advertised"):
        await cluster_of({"kafka_servers": secured.at(MISADVERTISED)}).partitions()


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({"triton_ca_file": "stranger-ca.pem"}, "cannot be trusted; check triton_ca_file"),
        ({"triton_url": "localhost:{triton}"}, "is for another host"),
        ({"triton_url": "127.0.0.1:{plain}"}, "does not speak TLS"),
        ({"triton_certificate_file": None, "triton_key_file": None}, "triton_certificate_file"),
        (dict.fromkeys(["triton_certificate_file", "triton_key_file", "triton_ca_file"]), "triton_tls"),
    ],
)
async def test_a_failed_handshake_with_triton_is_named(secured, httpserver, monkeypatch, wrong, words):
    monkeypatch.chdir(secured.folder)
    wrong = {
        name: value and value.format(plain=httpserver.port, **secured.ports) for name, value in wrong.items()
    }
    health = await triton_health(Settings(**secured.triton() | wrong))
    assert not health.ok
    assert words in health.detail
