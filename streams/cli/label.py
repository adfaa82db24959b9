"""`factstream label`"""

from typing import Annotated

import typer

from streams.cli.arguments import Format, ModelFolder, Posts


def label(
    posts: Posts,
    model: ModelFolder = None,
    screen_only: Annotated[
        bool, typer.Option("--screen-only", help="Do not verify what is escalated.")
    ] = False,
    format: Format = None,
) -> None:
    """Run the whole pipeline in this process, with no servers, and print the label events.

    Example: factstream label examples/posts.jsonl
    """
    import asyncio
    from contextlib import nullcontext

    from streams.app.models import chosen_bundle
    from streams.app.posts import read_post_file
    from streams.app.screen import screen_in_process
    from streams.app.verifier import open_verify
    from streams.cli.output import Problems, print_events
    from streams.core.post import Post
    from streams.settings import load_settings
    from streams.stages.pipeline import label_events

    settings, problems = load_settings(), Problems()
    readable = read_post_file(posts, Post, settings, format, problems.add)
    bundle = chosen_bundle(settings, model)
    screened = screen_in_process(settings, bundle, readable, posts.parent, problems.add)

    async def run() -> None:
        async with nullcontext(None) if screen_only else open_verify(settings) as verify:
            await print_events(label_events((outputs async for _, outputs in screened), verify), problems)

    asyncio.run(run())
    problems.exit_if_any()
