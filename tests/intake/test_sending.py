import json

from streams.app.posts import post_reader
from streams.core.post import Post, Skipped
from streams.kafka.reading.ranges import read_topic
from streams.settings import load_settings
from tests.intake.platforms import URI, commit, event, status


async def test_what_is_sent_is_read_alike_whatever_the_topics_own_format(
    cluster, factstream, write_posts, monkeypatch
):
    described = status("", language="fi", media_attachments=[{"description": "Lautta"}])
    file = write_posts([described, event("notification", {}), event("delete", "41")])
    assert "skipped, as not posts: other 1" in factstream("send", file, "--format", "mastodon").stderr
    async with cluster.producer() as producer:
        for record in commit({"text": "Hei"}), commit({}, collection="app.bsky.feed.like"):
            await producer.send_and_wait(cluster.topics.posts, json.dumps(record).encode(), b"41")
    records = [record async for batch in read_topic(cluster, cluster.topics.posts) for record in batch]
    sent = [
        Post(id="41", author="9", attached_text="Lautta", lang="fi", created_at=status()["created_at"]),
        Post(id="41", op="delete"),
    ]

    for variable, value in ("MAPPING", '{"id": "key"}'), ("FORMAT", "mastodon"), ("FORMAT", "jetstream"):
        with monkeypatch.context() as patch:
            patch.setenv(f"FACTSTREAM_{variable}", value)
            read = post_reader(load_settings())
        assert [read(record).post for record in records[:2]] == sent
    assert (read(records[2]).post.id, read(records[3])) == (URI, Skipped("like"))
