"""`factstream recheck`"""

from collections import Counter
from datetime import datetime
from operator import attrgetter
from typing import Annotated

from streams.cli.replay import time_option


def recheck(since: Annotated[datetime, time_option("The posts labelled from this time on.")]) -> None:
    """Send past posts to the verify worker again, where new or withdrawn evidence bears on them.

    Example: factstream recheck --since 2d
    """
    import asyncio

    from streams.audit.replay import Selection, selected
    from streams.cli.output import Problems, counts, printer, say
    from streams.cli.wiring.audit import open_rechecker, say_if_removed
    from streams.cli.wiring.kafka import open_cluster
    from streams.settings import load_settings

    settings, problems, outcomes = load_settings(), Problems(), Counter[str]()
    cluster = open_cluster(settings)
    columns = {name: attrgetter(name) for name in ("post_id", "label", "why", "outcome")}

    async def run() -> None:
        await say_if_removed(cluster, since)
        async with open_rechecker(settings, problems.add) as rechecker:
            with printer(columns | {"evidence": lambda each: ", ".join(each.evidence)}) as show:
                async for each in rechecker(selected(cluster, Selection(since), problems.add)):
                    outcomes[each.outcome] += 1
                    if each.outcome != "already_sent":
                        show(each)
        say(f"posts to check again: {counts(outcomes)}")
        if rechecker.posts_gone:
            say(f"posts that {cluster.topics.posts} no longer has, to compare: {rechecker.posts_gone}")
        if outcomes.keys() - {"sent", "already_sent"}:
            problems.add("some posts can no longer be had, so their labels stand; review them by hand")

    asyncio.run(run())
    problems.exit_if_any()
