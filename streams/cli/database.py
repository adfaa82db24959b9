"""`factstream database`"""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(help="Back up, restore or replace the database.", no_args_is_help=True)


@app.command()
def backup(file: Annotated[Path, typer.Argument(help="A new file.", show_default=False)]) -> None:
    """Copy the database, of either kind, into a SQLite file. The workers may keep running.

    Example: factstream database backup backup.sqlite3
    """
    from streams.app.database import open_database
    from streams.cli.output import print_figures
    from streams.database.copying import back_up
    from streams.settings import load_settings

    print_figures(back_up(open_database(load_settings()), file))


@app.command()
def restore(file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, show_default=False)]) -> None:
    """Fill an empty database from a backup. The queue worker then reads what came after it.

    Example: factstream database restore backup.sqlite3
    """
    from streams.app.database import open_database
    from streams.cli.output import print_figures
    from streams.database.copying import restore as restore_from
    from streams.settings import load_settings

    print_figures(restore_from(file, open_database(load_settings())))


@app.command()
def adopt() -> None:
    """Bind this database to these topics, after the loss of the one that either was bound to.

    Stop the queue and verify workers first.

    Example: factstream database adopt
    """
    import asyncio

    from streams.app.database import open_database
    from streams.app.kafka import open_cluster
    from streams.cli.output import eprint
    from streams.queue.binding import bind
    from streams.settings import load_settings

    settings = load_settings()
    database = open_database(settings)
    asyncio.run(bind(open_cluster(settings), database, replace=True))
    eprint(f"{database.name} now belongs to {settings.topic_prefix}.*; a queue worker will read them all.")
