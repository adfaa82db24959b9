"""The SQLite file that a home's verify workers share: recent calls and findings."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from streams.core.failures import Outage

# The format's version is in the file's name, so that two releases can share a home during an upgrade.
_FILE = "verifier-1.sqlite3"
_TABLES = """
CREATE TABLE IF NOT EXISTS calls (id INTEGER PRIMARY KEY AUTOINCREMENT, at REAL NOT NULL);
CREATE INDEX IF NOT EXISTS calls_by_time ON calls (at);
CREATE TABLE IF NOT EXISTS findings (key TEXT PRIMARY KEY, at REAL NOT NULL, finding TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS findings_by_time ON findings (at);
"""


@dataclass(frozen=True)
class VerifierDatabase:
    home: Path

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """It blocks, so call it from a thread."""
        try:
            self.home.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.home / _FILE, timeout=30)) as connection, connection:
                connection.executescript(f"BEGIN IMMEDIATE; {_TABLES}")
                yield connection
        except (OSError, sqlite3.DatabaseError) as error:
            raise Outage("the verifier's ledger", f"{self.home / _FILE}: {error}") from None
