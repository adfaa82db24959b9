"""`factstream explain`"""

import sys
from typing import Annotated

import typer


def explain(
    post_id: Annotated[str, typer.Argument(show_default=False)],
    words: Annotated[
        bool, typer.Option("--words", help="Tell it in words even when the output is not a terminal.")
    ] = False,
) -> None:
    """Tell one post's whole history: its versions, checks, decisions and place in the queue.

    Example: factstream explain shark
    """
    import asyncio

    from streams.app.audit import tune_for_bulk_reading
    from streams.app.kafka import open_cluster
    from streams.app.posts import post_reader
    from streams.audit.explain import describe_history
    from streams.audit.history import history_of
    from streams.cli.output import Problems, print_json, print_outline
    from streams.settings import load_settings

    settings, problems = load_settings(), Problems()
    cluster, read_post = open_cluster(settings), post_reader(settings)
    tune_for_bulk_reading()
    history = asyncio.run(history_of(cluster, post_id, read_post, settings.queue_lifetime, problems.add))
    if not (history.events or history.decisions or history.dead_letters):
        cut = history.removed_before
        kept = f"; retention has removed events from before {cut:%Y-%m-%dT%H:%M:%SZ}" if cut else ""
        problems.add(f"nothing is on record for the post {post_id}{kept}")
    elif words or sys.stdout.isatty():
        print_outline(describe_history(history))
    else:
        story = "\n".join("  " * depth + text for depth, text in describe_history(history))
        print_json(history.model_dump(mode="json") | {"story": story})
    problems.exit_if_any()
