"""`factstream send`"""

from typing import Annotated

import typer

from streams.cli.arguments import Format, Posts


def send(
    posts: Posts,
    wait: Annotated[
        bool,
        typer.Option("--wait", help="Print each post's labels, and return when all have had their last."),
    ] = False,
    format: Format = None,
) -> None:
    """Produce posts to Kafka, keyed by id. Image files travel inside the post.

    Example: factstream send examples/posts.jsonl --wait
    """
    import asyncio

    from streams.app.health import all_health
    from streams.app.kafka import open_cluster
    from streams.app.posts import read_post_file
    from streams.cli.output import Problems, eprint, print_events
    from streams.core.post import Post
    from streams.intake.images import ImageLoader
    from streams.kafka.sending import Sender
    from streams.settings import load_settings

    settings, problems = load_settings(), Problems()
    sender = Sender(open_cluster(settings))

    async def explain_long_waits() -> None:
        while True:
            await asyncio.sleep(15)
            # The other rows name what is set up wrongly, and are not processes.
            absent = [
                h.part
                for h in await all_health(settings)
                if not h.ok and h.part not in {"access", "retention"}
            ]
            eprint(
                f"waiting for {len(sender.waiting)} posts"
                + (f"; not running: {', '.join(absent)}" if absent else "")
            )

    async def run() -> None:
        async with ImageLoader(settings, posts.parent) as images:
            readable = read_post_file(posts, Post, settings, format, problems.add, deleted := list[str]())
            async for failure in sender.send(await images.embed_files(post) for post in readable):
                problems.add(failure)
        if deleted:
            await sender.delete_accounts(deleted)
            eprint(f"deletions of accounts sent: {len(deleted)}")
        eprint(f"posts sent: {len(sender.waiting)}")
        if wait:
            explaining = asyncio.create_task(explain_long_waits())
            await print_events(sender.follow(), problems)
            explaining.cancel()

    asyncio.run(run())
    problems.exit_if_any()
