"""`factstream recheck`"""

from collections import Counter
from datetime import datetime
from typing import Annotated

import typer

from streams.cli.replay import time_option


def recheck(
    since: Annotated[datetime | None, time_option("The posts labelled from this time on.")] = None,
    post: Annotated[
        str | None, typer.Option(metavar="ID", help="Check this post as a reported one, whatever its label.")
    ] = None,
    thorough: Annotated[
        bool,
        typer.Option("--thorough", help="Compare even posts that share few words with what has changed."),
    ] = False,
) -> None:
    """Send past posts to the verify worker again, where new or withdrawn evidence bears on them.

    Example: factstream recheck --since 2d
    """
    if since and post is None:
        _recheck_since(since, thorough)
    elif post is not None and not (since or thorough):
        _recheck_post(post)
    else:
        raise typer.BadParameter("give either --since, or --post alone")


def _recheck_post(post_id: str) -> None:
    import asyncio

    from streams.app.audit import check_as_reported
    from streams.cli.output import Problems, printer
    from streams.settings import load_settings

    problems = Problems()
    result = asyncio.run(check_as_reported(load_settings(), post_id, problems.add))
    with printer("post_id", "label", "why", "outcome") as show:
        show(result)
    problems.exit_if_any()


def _recheck_since(since: datetime, thorough: bool) -> None:
    import asyncio

    from streams.app.audit import open_rechecker
    from streams.app.database import current_database
    from streams.app.kafka import open_cluster
    from streams.audit.recheck import are_few, undecided_events
    from streams.cli.output import Problems, counts, eprint, printer
    from streams.core.memory import collect_less_often
    from streams.database.installation import read_installation, removal_notice
    from streams.database.tables import events
    from streams.settings import load_settings

    settings, problems, outcomes = load_settings(), Problems(), Counter[str]()
    cluster = open_cluster(settings)

    async def run() -> None:
        await cluster.require(cluster.topics.labels)
        database = await current_database(settings, problems.add)
        if (cut := (await database.read(read_installation)).removed_before) and cut > since:
            eprint(f"{removal_notice(cut)}, so the range is incomplete")
        pages, is_short = (
            undecided_events(database, events.c.labeled_at >= since),
            await database.read(are_few, since),
        )
        collect_less_often()
        async with open_rechecker(settings, database, thorough=thorough or is_short) as (rechecker, changes):
            with printer(
                "post_id", "label", "why", "outcome", evidence=lambda each: ", ".join(each.evidence)
            ) as show:
                async for each in rechecker.send_stale(pages, changes):
                    outcomes[each.outcome] += 1
                    if each.outcome != "already_sent":
                        show(each)
        eprint(f"posts to check again: {counts(outcomes)}")
        if rechecker.posts_gone:
            eprint(f"posts that {cluster.topics.posts} no longer has, to compare: {rechecker.posts_gone}")
        if rechecker.images_gone:
            eprint(f"posts compared without their images, which are gone or changed: {rechecker.images_gone}")
        if outcomes.keys() - {"sent", "already_sent"}:
            problems.add("some posts can no longer be had, so their labels stand; review them by hand")

    asyncio.run(run())
    problems.exit_if_any()
