"""Runs `factstream follow`, and reads what it wrote."""

import asyncio
from contextlib import contextmanager

from streams.core.post import IncomingPost, Limits
from streams.kafka.reading.ranges import read_topic
from streams.kafka.records import read_post
from tests.firehose.servers import TOKEN, JetstreamServer
from tests.stack import eventually, started


def arguments_for(server):
    return "follow", "jetstream" if isinstance(server, JetstreamServer) else "mastodon", server.url


@contextmanager
def following(server, log, **settings):
    """From when it has connected."""
    variables = {f"FACTSTREAM_{k.upper()}": str(v) for k, v in ({"mastodon_token": TOKEN} | settings).items()}
    before = len(server.requests)
    with started(log, *arguments_for(server), settings=variables) as follower:
        follower.wait_for("following")
        eventually(lambda: len(server.requests) > before)
        yield follower


def posts_topic(cluster):
    """Each record, as a screen with default settings reads it."""

    async def read():
        return [record async for batch in read_topic(cluster, cluster.topics.posts) for record in batch]

    return [read_post(record, Limits()) for record in asyncio.run(read())]


def post_ids(cluster):
    return [each.post.id for each in posts_topic(cluster) if isinstance(each, IncomingPost)]


def once_all_came(cluster, ids):
    """The ids in the posts topic, with any repeats."""
    return eventually(lambda: set(found := post_ids(cluster)) >= set(ids) and found)
