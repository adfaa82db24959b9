"""Builds and runs a follower."""

from streams.app.kafka import open_cluster
from streams.core.memory import collect_less_often
from streams.firehose.follower import Follower
from streams.firehose.jetstream import Jetstream
from streams.firehose.mastodon import Mastodon
from streams.kafka.access import wait_for_access
from streams.settings import Settings


async def follow_firehose(settings: Settings, platform: str, url: str) -> None:
    silence, cluster = settings.firehose_silence_seconds, open_cluster(settings)
    firehose = (
        Jetstream(url, silence)
        if platform == "jetstream"
        else Mastodon(url, settings.mastodon_token, silence)
    )
    collect_less_often()
    await wait_for_access(cluster, "follow")
    await Follower(cluster, firehose).run()
