"""Takes over the files that the first release kept in the home."""

import shutil
import sqlite3
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import Connection

from streams.database.connection import insert_new
from streams.database.tables import calls


def import_ledger(connection: Connection, file: Path) -> None:
    """Moves the calls, which still count. Its findings are keyed by their release, so are of no use."""
    # Another worker may have just moved it.
    with (
        suppress(sqlite3.DatabaseError),
        closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as ledger,
    ):
        made = ledger.execute("SELECT id, at FROM calls").fetchall()
        insert_new(
            connection,
            calls,
            [{"id": f"{id} {at}", "at": datetime.fromtimestamp(at, UTC)} for id, at in made],
        )
    with suppress(OSError):
        file.unlink()


def delete_queue_state(folder: Path) -> None:
    """It was a cache of the topics, and holds posts' words where erasure would not reach them."""
    shutil.rmtree(folder, ignore_errors=True)
