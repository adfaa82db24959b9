"""Backups. One is a SQLite database, so it restores into either kind, and moves a home to PostgreSQL."""

import shutil
import tempfile
from pathlib import Path

from sqlalchemy import delete, select

from streams.core.failures import Refusal
from streams.database.connection import Database, insert_new
from streams.database.installation import read_installation
from streams.database.tables import metadata

_ROWS_AT_ONCE = 5000


def back_up(database: Database, file: Path) -> dict[str, int]:
    """The file appears whole, or not at all. Gives the number of rows of each table."""
    if file.exists():
        raise Refusal(f"{file} exists already; give a new file")
    try:
        with tempfile.TemporaryDirectory(dir=file.absolute().parent) as scratch:
            draft = Path(scratch, "draft")
            copied = _copy(database, target := Database(draft))
            target.drop_log()
            draft.chmod(0o600)
            draft.rename(file)
    except OSError as error:
        raise Refusal(f"cannot write {file}: {error.strerror}") from None
    return copied


def restore(file: Path, database: Database) -> dict[str, int]:
    """The backup is migrated in a copy, so it is never changed."""
    with tempfile.TemporaryDirectory() as scratch:
        source = Database(Path(shutil.copyfile(file, Path(scratch, file.name))))
        source.name = str(file)
        return _copy(source, database)


def _copy(source: Database, target: Database) -> dict[str, int]:
    copied = dict.fromkeys(metadata.tables, 0)
    with source.transaction(writes=False) as reading:
        if not read_installation(reading).is_bound:
            raise Refusal(f"{source.name} holds nothing to copy: no worker has used it")
        with target.transaction(writes=True) as writing:
            if read_installation(writing).is_bound:
                raise Refusal(
                    f"{target.name} is in use, and would be overwritten; restore into a new, empty database"
                )
            for name, table in metadata.tables.items():
                writing.execute(delete(table))
                for rows in reading.execute(
                    select(table).execution_options(yield_per=_ROWS_AT_ONCE)
                ).partitions():
                    insert_new(writing, table, [row._asdict() for row in rows])
                    copied[name] += len(rows)
    return copied
