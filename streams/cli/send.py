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

    From a pipe, each post is sent as soon as its line is read.

    Example: factstream send examples/posts.jsonl --wait
    """
    import asyncio

    from streams.app.kafka import open_cluster
    from streams.app.posts import records_to_send
    from streams.cli.output import Problems, eprint, print_events
    from streams.core.concurrency import run_concurrently
    from streams.kafka.sending import Sender
    from streams.settings import load_settings

    settings, problems = load_settings(), Problems()
    sender = Sender(open_cluster(settings), problems.add, wait=wait)

    async def explain_long_waits() -> None:
        from streams.app.health import all_health

        while True:
            await asyncio.sleep(15)
            if not sender.waiting:
                continue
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

    async def send_all() -> None:
        await sender.send(records_to_send(posts, settings, format, problems.add))
        if sender.deletions_sent:
            eprint(f"deletions of accounts sent: {sender.deletions_sent}")
        eprint(f"posts sent: {sender.posts_sent}")

    async def run() -> None:
        await sender.start()
        if not wait:
            await send_all()
            return
        explaining = asyncio.create_task(explain_long_waits())
        await run_concurrently(send_all(), print_events(sender.follow(), problems, live=not is_file))
        explaining.cancel()

    is_file = posts.is_file()
    asyncio.run(run())
    problems.exit_if_any()
