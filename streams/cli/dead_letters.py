"""`factstream dead-letters`"""

from collections import Counter
from operator import attrgetter
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from streams.cli.output import Problems
    from streams.settings import Settings

_COLUMNS: dict[str, Any] = {
    "cause": "cause",
    "post": "post_id",
    "record": lambda letter: f"{letter.topic} {letter.partition}:{letter.offset}",
    "detail": "detail",
}


def dead_letters(
    retry: Annotated[
        bool, typer.Option("--retry", help="Send each through once more, here and with these settings.")
    ] = False,
    all: Annotated[bool, typer.Option("--all", help="Also list those that have been retried.")] = False,
) -> None:
    """List the records that workers could not handle, by cause.

    Example: factstream dead-letters --retry
    """
    import asyncio

    from streams.cli.output import Problems
    from streams.settings import load_settings

    if retry and all:
        raise typer.BadParameter("--all only lists: a letter is retried once")
    settings, problems = load_settings(), Problems()
    asyncio.run(_retry(settings, problems) if retry else _list(settings, problems, retried_too=all))
    problems.exit_if_any()


async def _list(settings: Settings, problems: Problems, *, retried_too: bool) -> None:
    from streams.app.database import checked_database
    from streams.app.kafka import open_cluster
    from streams.app.posts import post_reader
    from streams.cli.output import counts, eprint, print_rows
    from streams.core.failures import skip_bad
    from streams.kafka.reading.dead_letters import dead_letters as read_all
    from streams.queue.letters import as_they_stand

    database = await checked_database(settings)
    read = [each async for each in read_all(open_cluster(settings), post_reader(settings))]
    letters = await database.read(as_they_stand, list(skip_bad(read, problems.add)))
    shown = [letter for letter in letters if retried_too or not letter.retried]
    shown.sort(key=attrgetter("cause", "failed_at"))
    print_rows(shown, **_COLUMNS | ({"retried": "retried"} if retried_too else {}))
    eprint(f"dead letters: {counts(Counter(letter.cause for letter in shown))}")


async def _retry(settings: Settings, problems: Problems) -> None:
    from streams.app.audit import open_retrier
    from streams.cli.output import counts, eprint, printer
    from streams.core.failures import BadRecord

    outcomes = Counter[str]()
    async with open_retrier(settings, problems.add) as retrier:
        with printer("outcome", **_COLUMNS) as show:
            async for retried in retrier():
                if isinstance(retried, BadRecord):
                    problems.add(retried)
                else:
                    outcomes[retried.outcome] += 1
                    show(retried)
    eprint(f"retried: {counts(outcomes)}")
    if outcomes["failed"]:
        problems.add("each that failed is a new dead letter")
    if outcomes["gone"]:
        problems.add(
            "of each that is gone, the letter did not hold the whole record, and its topic has dropped it"
        )
