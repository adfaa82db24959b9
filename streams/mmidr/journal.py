"""An append-only log of finished work, so that an interrupted run can resume."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from streams.core.fields import Frozen


class JournalEntry(Frozen):
    schema_version: Literal[1] = 1
    key: str
    """A digest of all that the work depends on."""
    post_id: str


class Journal[T: JournalEntry]:
    def __init__(self, path: Path, model: type[T]) -> None:
        self._path, self._entries = path, dict[str, T]()
        written = path.read_bytes() if path.exists() else b""
        self._is_torn = bool(written) and not written.endswith(b"\n")
        for line in written.splitlines():
            # The work of a line that was cut off is done again.
            with suppress(ValidationError):
                entry = model.model_validate_json(line)
                self._entries[entry.key] = entry

    def get(self, key: str) -> T | None:
        return self._entries.get(key)

    def add(self, entry: T) -> T:
        with self._path.open("ab") as file:
            file.write(b"\n" * self._is_torn + entry.model_dump_json().encode() + b"\n")
        self._entries[entry.key], self._is_torn = entry, False
        return entry
