import asyncio
import itertools
import random
import time
from collections import Counter
from contextlib import aclosing

import pytest
from yarl import URL

from streams.core.failures import BadRecord, Outage, Refusal
from streams.core.post import AccountDeletion, Skipped
from streams.firehose import buffer, writer
from streams.firehose.follower import Follower
from streams.firehose.jetstream import Jetstream
from streams.firehose.mastodon import Mastodon
from streams.firehose.source import Cursor, Gap, id_of
from streams.kafka.reading.ranges import group_health
from streams.kafka.transaction import commit
from tests.firehose.following import arguments_for, following, once_all_came, post_ids, posts_topic
from tests.firehose.servers import TOKEN, VERSION_2, JetstreamServer, MastodonServer
from tests.intake.platforms import DID, message, status
from tests.stack import eventually, started

GAP = "cannot replay a gap"


@pytest.fixture(params=[1, 2], ids=["version 1", "version 2"])
def jetstream(request):
    with JetstreamServer(request.param) as server:
        yield server


@pytest.fixture
def mastodon():
    with MastodonServer() as server:
        yield server


def test_no_post_is_lost_to_kills_drops_or_silence_and_a_gap_is_told(cluster, jetstream, tmp_path):
    chance, numbers, sent, log = random.Random(0), itertools.count(), [], tmp_path / "log"

    def flow():
        for _ in range(chance.randint(1, 700)):
            late = chance.randrange(10**6) if jetstream.version == 1 and len(sent) > 1 else 0
            sent.append(jetstream.post(next(numbers), late=late))
        time.sleep(chance.uniform(0, 0.3))

    with following(jetstream, log, firehose_silence_seconds=1) as follower:
        once_all_came(cluster, sent := [jetstream.post("first")])
        for jetstream.status in [None, 503, 404, None]:
            flow()
            jetstream.drop()
            flow()
        assert sorted(once_all_came(cluster, sent)) == sorted(sent)
        jetstream.is_silent, before = True, len(jetstream.requests)
        flow()
        eventually(lambda: len(jetstream.requests) > before)
        jetstream.is_silent = False
        follower.process.kill()
    assert GAP not in log.read_text()
    for _ in range(2):
        with following(jetstream, log) as follower:
            flow()
            follower.process.kill()
        flow()
    with following(jetstream, log) as follower:
        found = once_all_came(cluster, sent)
        assert jetstream.version == 1 or sorted(found) == sorted(sent)
        assert 3000 < eventually(lambda: follower.metric("factstream_firehose_lag_seconds")) < 4000
    assert (follower.process.returncode, GAP in log.read_text()) == (0, False)

    gone = [jetstream.post(f"gone-{number}") for number in range(200)]
    jetstream.forget()
    kept = jetstream.post("kept")
    with following(jetstream, log) as follower:
        assert not set(once_all_came(cluster, [kept])) & set(gone)
        assert log.read_text().count(GAP) == follower.metric("factstream_firehose_gaps_total") == 1


async def first_post_or_gap(firehose):
    async with aclosing(firehose.connect(None)) as items:
        return await anext(item async for item in items if isinstance(item, Gap) or item.message)


async def test_a_post_between_two_connections_is_not_lost_if_none_came_before_it(jetstream):
    firehose, jetstream.start = Jetstream(jetstream.url, 0.5), time.time_ns() // 1000
    with pytest.raises(Outage, match="silent"):
        await first_post_or_gap(firehose)
    post = jetstream.post("first")
    assert (await first_post_or_gap(firehose)).key == post


async def test_a_first_cursor_that_is_too_old_is_a_gap():
    with JetstreamServer(2) as server:
        server.post("gone")
        server.forget()
        server.post("kept")
        gap = await first_post_or_gap(Jetstream(f"{server.url}?cursor={server.start}", 5))
    assert gap == Gap(Cursor(server.start), Cursor(server.start + 10_000, 1))


async def test_what_a_server_sends_from_long_before_the_cursor_is_dropped():
    with JetstreamServer(1) as server:
        posts = [server.post(number, late=10**7 * (number == 3)) for number in range(5)]
        firehose, keys = Jetstream(server.url, 5), []
        async with aclosing(firehose.connect(Cursor(server.start))) as items:
            while posts[4] not in keys:
                keys.append((await anext(items)).key)
    assert keys == [*posts[:3], posts[4]]


def test_a_message_that_cannot_be_read_is_a_dead_letter_and_the_stream_goes_on(cluster, factstream, tmp_path):
    with (
        JetstreamServer(2) as server,
        started(tmp_path / "screen", "worker", "screen"),
        following(server, tmp_path / "log"),
    ):
        server.add(b'{"did": ')
        server.add(b"\xff\xfe\xfd")
        server.add(message("commit", collection="app.bsky.feed.post"))
        server.post("like", collection="app.bsky.feed.like")
        too_large = [server.post(f"{size}-MB", {"text": "a" * size * 10**6}) for size in (9, 17)]
        server.add(message("account", account={"active": False, "status": "deleted"}))
        once_all_came(cluster, [server.post("last")])
        eventually(lambda: not asyncio.run(group_health(cluster, "screen")).lag)
    letters = factstream("dead-letters").rows
    assert Counter(row["cause"] for row in letters) == {
        "not_json": 1,
        "not_text": 1,
        "invalid": 1,
        "over_limit": 2,
    }
    assert {row["post_id"] for row in letters if row["cause"] == "over_limit"} == set(too_large)
    assert any("needs a did" in row["detail"] for row in letters)
    skipped = [each for each in posts_topic(cluster) if isinstance(each, Skipped)]
    assert skipped == [AccountDeletion("account", DID)]


def test_mastodon_is_followed_and_each_gap_is_told(cluster, mastodon, tmp_path):
    with following(mastodon, tmp_path / "log", firehose_silence_seconds=2) as follower:
        mastodon.add("update", status("<p>One\N{LINE SEPARATOR}line</p>", id="1"))
        mastodon.add("update", "{")
        mastodon.add("conversation", {"last_status": status(visibility="direct")})
        mastodon.add("status.update", status(id="1"))
        mastodon.add("delete", "1")
        for _ in range(15):
            mastodon.heartbeat()
            time.sleep(0.2)
        assert len(mastodon.requests) == 1
        follower.wait_for(GAP)
        assert "silent for 2 s" in follower.log.read_text()
    with following(mastodon, tmp_path / "second") as follower:
        follower.wait_for(GAP)
        mastodon.add("update", status(id="2"))
        once_all_came(cluster, ["2"])
    records = posts_topic(cluster)
    assert [each.cause for each in records if isinstance(each, BadRecord)] == ["not_json"]
    first = [each.post for each in records if not isinstance(each, BadRecord) and each.post.id == "1"]
    assert [post.op for post in first] == ["create", "update", "delete"]
    assert len(records) == 5
    assert first[0].text == "One\N{LINE SEPARATOR}line"
    assert TOKEN not in (tmp_path / "log").read_text()


def test_of_two_followers_of_one_url_one_stops(cluster, tmp_path):
    numbers, sent = itertools.count(), []

    def one_has_stopped():
        sent.append(server.post(next(numbers)))
        return [each for each in (first, second) if each.process.poll() is not None]

    with JetstreamServer(2) as server, following(server, tmp_path / "first") as first:
        once_all_came(cluster, sent := [server.post("first")])
        with following(server, tmp_path / "second") as second:
            (stopped,) = eventually(one_has_stopped)
            assert sorted(once_all_came(cluster, sent)) == sorted(sent)
    assert "another process now follows" in stopped.log.read_text()


async def test_while_kafka_fails_it_waits_and_a_commit_without_an_answer_is_not_repeated(
    cluster, monkeypatch
):
    chance, largest = random.Random(0), 0

    async def failing_commit(*arguments):
        nonlocal largest
        largest, luck = max(largest, follower._buffer.records), chance.random()
        if luck > 0.15:
            await commit(*arguments)
        if luck < 0.3:
            raise Outage("Kafka", "it did not answer in time")

    monkeypatch.setattr(writer, "commit", failing_commit)
    monkeypatch.setattr(buffer, "_BATCH_BYTES", 20_000)
    monkeypatch.setattr(buffer, "_BATCHES", 3)
    with MastodonServer() as server:
        follower = Follower(cluster, Mastodon(f"{server.url}?access_token={TOKEN}", None, 60))
        running = asyncio.create_task(follower.run())
        await asyncio.to_thread(eventually, lambda: server.requests)
        for id in (sent := [str(number) for number in range(1000)]):
            server.add("update", status(id=id))
        await asyncio.to_thread(once_all_came, cluster, sent)
        running.cancel()
        await asyncio.wait([running])
    assert sorted(await asyncio.to_thread(post_ids, cluster)) == sorted(sent)
    assert 40_000 / 600 < largest < 60_000 / 400
    assert len(server.requests) == 1


def test_a_wrong_url_or_token_is_refused_with_its_cause(cluster, mastodon, factstream):
    assert "set mastodon_token" in factstream(*arguments_for(mastodon), code=2).stderr
    assert "a Jetstream's URL" in factstream("follow", "jetstream", mastodon.url, code=2).stderr
    mastodon.status = 301
    assert "follow https://streaming.example/public" in factstream(*arguments_for(mastodon), code=2).stderr


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("wss://j.example", "j.example/subscribe?wantedCollections=app.bsky.feed.post"),
        (
            "HTTPS://me:pw@j.example:6008/?cursor=7",
            "j.example:6008/subscribe?wantedCollections=app.bsky.feed.post",
        ),
        (
            "ws://j.example/subscribe?wantedCollections=app.bsky.*",
            "j.example/subscribe?wantedCollections=app.bsky.*",
        ),
        (f"wss://j.example{VERSION_2}", f"j.example{VERSION_2}?collections=app.bsky.feed.post"),
    ],
)
def test_a_jetstream_is_asked_for_posts(url, name):
    assert id_of(Jetstream(url, 1).url) == id_of(URL(f"wss://{name}"))


@pytest.mark.parametrize(
    ("url", "path"),
    [
        ("https://m.example/", "public"),
        ("https://m.example/api/v1/streaming/hashtag?tag=news", "hashtag?tag=news"),
        ("wss://m.example/api/v1/streaming?stream=public:local&access_token=secret", "public/local"),
    ],
)
def test_a_mastodon_stream_is_named_as_either_api_writes_it(url, path):
    assert str(Mastodon(url, None, 1).url) == f"https://m.example/api/v1/streaming/{path}"


@pytest.mark.parametrize(
    "url",
    [
        "j.example",
        "ftp://j.example",
        "wss://",
        "wss://j:port",
        "wss://a..b",
        "wss://xn--.a",
        "wss://j?compress=true",
    ],
)
def test_a_url_that_cannot_work_is_refused_at_once(url):
    with pytest.raises(Refusal, match="URL"):
        Jetstream(url, 1)
