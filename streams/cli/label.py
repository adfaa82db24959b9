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

    from streams.cli.output import Problems, print_events
    from streams.cli.wiring.posts import posts_in
    from streams.cli.wiring.screen import chosen_bundle, screen_here
    from streams.cli.wiring.verifier import open_verify
    from streams.core.post import Post
    from streams.settings import load_settings
    from streams.stages.pipeline import label_events

    settings, problems = load_settings(), Problems()
    readable = posts_in(posts, Post, settings, format, problems)
    screened = screen_here(settings, chosen_bundle(settings, model), readable, posts.parent, problems)

    async def run() -> None:
        async with nullcontext(None) if screen_only else open_verify(settings) as verify:
            await print_events(label_events((outputs async for _, outputs in screened), verify), problems)

    asyncio.run(run())
    problems.exit_if_any()
