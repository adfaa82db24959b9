"""`factstream decisions`"""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from streams.settings import Settings


def decisions(
    export: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write the decided posts to DIR/posts.jsonl, which `train` reads."),
    ] = None,
) -> None:
    """List the moderators' decisions, or export them with their posts.

    Example: factstream decisions --export decided
    """
    import asyncio

    from streams.settings import load_settings

    settings = load_settings()
    asyncio.run(_export(settings, export) if export else _list(settings))


async def _list(settings: "Settings") -> None:
    from streams.app.kafka import open_cluster
    from streams.cli.output import printer
    from streams.queue.records import all_decisions

    with printer("post_id", "label", "decided_at", "moderator", "note") as show:
        async for decision in all_decisions(open_cluster(settings)):
            show(decision)


async def _export(settings: "Settings", folder: Path) -> None:
    from streams.app.audit import open_originals
    from streams.audit.export import POSTS, export_decisions
    from streams.cli.output import Problems, eprint, print_figures
    from streams.core.failures import Refusal

    problems, outcomes = Problems(), Counter[str]()
    try:
        # An earlier export may hold posts that have been deleted since.
        if folder.exists() and any(folder.iterdir()):  # noqa: ASYNC240
            raise Refusal(f"{folder} is not empty; export to a new folder")
        async with open_originals(settings) as originals:
            async for post_id, outcome in export_decisions(originals, folder, problems.add):
                outcomes[outcome] += 1
                if outcome != "exported":
                    eprint(f"post {post_id} is left out: {outcome}")
    except OSError as error:
        raise Refusal(f"cannot write to {folder}: {error.strerror}") from None
    exported = outcomes.pop("exported", 0)
    print_figures({"file": str(folder / POSTS), "exported": exported, "left_out": dict(outcomes)})
    problems.exit_if_any()
