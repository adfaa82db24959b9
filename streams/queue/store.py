"""Each post's state, on disk. It is only a cache of the labels and decisions topics."""

import itertools
import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from streams.core.failures import Refusal
from streams.queue.items import QueueItem
from streams.queue.post_state import PostState
from streams.queue.view_topics import Offsets

_FORMAT = 1
_TABLES = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = FAST;
PRAGMA cache_size = -65536;
PRAGMA wal_autocheckpoint = 20000;
CREATE TABLE IF NOT EXISTS posts (
    id TEXT PRIMARY KEY, standing TEXT NOT NULL, heard REAL NOT NULL, label TEXT, expires REAL
);
CREATE INDEX IF NOT EXISTS by_age ON posts (heard);
CREATE INDEX IF NOT EXISTS queued ON posts (expires, label, heard) WHERE expires IS NOT NULL;
CREATE TABLE IF NOT EXISTS offsets (topic TEXT, part INTEGER, next INTEGER, PRIMARY KEY (topic, part));
"""


class StateStore:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def states(self, post_ids: Collection[str]) -> dict[str, PostState]:
        return {id: found[id] for id in post_ids if (found := self._select("id = ?", id))}

    def queued(self) -> Iterator[str]:
        return (id for (id,) in self._database.execute("SELECT id FROM posts WHERE expires IS NOT NULL"))

    def expired(self, now: datetime, limit: int) -> dict[str, PostState]:
        return self._select("expires <= ? LIMIT ?", now.timestamp(), limit)

    def save(self, states: Mapping[str, PostState], offsets: Offsets, now: datetime) -> None:
        with self._database as database:
            database.executemany(
                "REPLACE INTO posts VALUES (?, ?, ?, ?, ?)",
                (_row(post_id, state, now) for post_id, state in states.items()),
            )
            database.executemany(
                "INSERT INTO offsets VALUES (?, ?, ?)"
                " ON CONFLICT DO UPDATE SET next = max(next, excluded.next)",
                ((*key, offset) for key, offset in offsets.items()),
            )

    def offsets(self) -> Offsets:
        return {(topic, part): next for topic, part, next in self._database.execute("SELECT * FROM offsets")}

    def delete_older(self, before: datetime, limit: int) -> None:
        old = "SELECT rowid FROM posts WHERE heard < ? AND expires IS NULL LIMIT ?"
        with self._database as database:
            database.execute(f"DELETE FROM posts WHERE rowid IN ({old})", [before.timestamp(), limit])

    def clear(self) -> None:
        self._database.executescript("BEGIN; DELETE FROM posts; DELETE FROM offsets; COMMIT;")

    def counts(self) -> list[tuple[str, int, float]]:
        """For each label in the queue, how many items have it, and since when the oldest has waited."""
        query = "SELECT label, count(*), min(heard) FROM posts WHERE expires IS NOT NULL GROUP BY label"
        return self._database.execute(query).fetchall()

    def _select(self, condition: str, *values: object) -> dict[str, PostState]:
        rows = self._database.execute(f"SELECT id, standing FROM posts WHERE {condition}", values)
        return {post_id: PostState.model_validate_json(state) for post_id, state in rows}


def _row(post_id: str, state: PostState, now: datetime) -> tuple[str, str, float, str | None, float | None]:
    row = post_id, state.model_dump_json(exclude_defaults=True), state.last_updated.timestamp()
    if isinstance(item := state.queue_entry(post_id, now), QueueItem):
        return *row, item.label, item.expires_at.timestamp()
    return *row, None, None


@contextmanager
def open_store(folder: Path) -> Iterator[StateStore]:
    """Workers that share a folder each take a file of their own, so that a frozen one holds up no other."""
    with ExitStack() as held:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            path = next(path for number in itertools.count() if (path := _claim(folder, number, held)))
            database = held.enter_context(closing(sqlite3.connect(path)))
            database.executescript(_TABLES)
        except (OSError, sqlite3.DatabaseError) as error:
            raise Refusal(
                f"cannot open the queue's state in {folder}: {error}; it is safe to delete"
            ) from None
        yield StateStore(database)


def _claim(folder: Path, number: int, held: ExitStack) -> Path | None:
    path = folder / f"standings-{_FORMAT}.{number}.sqlite3"
    with suppress(Timeout):
        held.enter_context(FileLock(path.with_suffix(".lock")).acquire(timeout=0))
        return path
    return None
