"""`factstream follow`"""

from typing import Annotated, Literal

import typer

from streams.cli.worker import start_worker


def follow(
    platform: Annotated[Literal["jetstream", "mastodon"], typer.Argument(show_default=False)],
    url: Annotated[str, typer.Argument(help="The server, or one of its streams.", show_default=False)],
) -> None:
    """Keep a live firehose flowing into the posts topic, until it is stopped.

    Run one for each URL. Mastodon needs the mastodon_token setting.

    Example: factstream follow jetstream wss://HOST/xrpc/network.bsky.jetstream.subscribeEvents
    """
    settings = start_worker("follow")

    from streams.app.follow import follow_firehose
    from streams.app.process import run_until_stopped

    run_until_stopped(follow_firehose(settings, platform, url))
