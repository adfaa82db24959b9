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


async def _list(settings: Settings) -> None:
    from streams.app.database import current_database
    from streams.audit.history import all_decisions
    from streams.cli.output import eprint, print_rows

    with (await current_database(settings, eprint)).transaction(writes=False) as connection:
        print_rows(
            all_decisions(connection),
            "post_id",
            "claim_id",
            label=lambda decision: decision.label or "undone",
            decided_at="decided_at",
            moderator="moderator",
            note="note",
        )


async def _export(settings: Settings, folder: Path) -> None:
    from streams.app.audit import open_originals
    from streams.app.database import current_database
    from streams.audit.export import POSTS, export_decisions
    from streams.cli.output import Problems, eprint, print_figures
    from streams.core.failures import Refusal

    problems, outcomes = Problems(), Counter[str]()
    try:
        # An earlier export may hold posts that have been deleted since.
        if folder.exists() and any(folder.iterdir()):  # noqa: ASYNC240
            raise Refusal(f"{folder} is not empty; export to a new folder")
        database = await current_database(settings, problems.add)
        async with open_originals(settings) as originals:
            async for post_id, outcome in export_decisions(originals, database, folder):
                outcomes[outcome] += 1
                if outcome != "exported":
                    eprint(f"post {post_id} is left out: {outcome}")
    except OSError as error:
        raise Refusal(f"cannot write to {folder}: {error.strerror}") from None
    exported = outcomes.pop("exported", 0)
    print_figures({"file": str(folder / POSTS), "exported": exported, "left_out": dict(outcomes)})
    problems.exit_if_any()
