"""Notes of what a process is working on, from which the next one learns what it died of.

A process keeps its note locked, so an unlocked note marks a crash.
"""

import faulthandler
import fcntl
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import structlog

# A kill from outside may be a coincidence. A fault or an abort rarely is.
_MAX_KILLS = 5
_MAX_FAULTS = 2
_REMEMBERED_SECONDS = 86_400

log = structlog.get_logger()


class Crash(NamedTuple):
    note: Path
    is_fault: bool
    was_alone: bool


class CrashNotes:
    """A process can have only one, because it takes over `faulthandler`. Processes may share `folder`."""

    def __init__(self, folder: Path) -> None:
        self._crashes = defaultdict[str, list[Crash]](list)
        self._working_on = Counter[str]()
        folder.mkdir(parents=True, exist_ok=True)
        for note in folder.glob("*.note"):
            self._read_if_left(note)
        draft = folder / uuid.uuid4().hex
        self._note = draft.open("ab", buffering=0)
        fcntl.flock(self._note, fcntl.LOCK_EX)
        draft.rename(draft.with_suffix(".note"))
        # On a fault, the traceback follows the keys in the note.
        faulthandler.enable(self._note)

    def crashes_with(self, key: str) -> list[Crash]:
        return self._crashes.get(key, [])

    def fatal_crashes(self, key: str) -> int:
        """The crashes with it alone, if they are enough to blame it. Otherwise 0."""
        alone = [crash for crash in self.crashes_with(key) if crash.was_alone]
        if len(alone) < _MAX_KILLS and sum(crash.is_fault for crash in alone) < _MAX_FAULTS:
            return 0
        log.error("a post crashes the process; setting it aside", content=key, note=str(alone[-1].note))
        return len(alone)

    def clear(self, key: str) -> None:
        for crash in self._crashes.pop(key, []):
            if crash.was_alone:
                crash.note.unlink(missing_ok=True)

    @contextmanager
    def working_on(self, keys: Collection[str]) -> Iterator[None]:
        """Uses may overlap, on one thread."""
        self._working_on += Counter(keys)
        self._write()
        try:
            yield
        finally:
            self._working_on -= Counter(keys)
            self._write()

    def _write(self) -> None:
        """A full disk must not fail the work."""
        with suppress(OSError):
            self._note.truncate(0)
            if self._working_on:
                self._note.write(f"{' '.join(self._working_on)}\n".encode())

    def _read_if_left(self, note: Path) -> None:
        try:
            with note.open(encoding="ascii", errors="replace") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                line = file.readline()
                keys, is_fault = [] if line.startswith("Fatal") else line.split(), bool(file.read())
                is_old = note.stat().st_mtime < time.time() - _REMEMBERED_SECONDS
        except BlockingIOError, FileNotFoundError:
            return  # Its process is alive, or another has just removed it.
        if is_old or not keys:
            note.unlink(missing_ok=True)
            return
        for key in keys:
            self._crashes[key].append(Crash(note, is_fault, was_alone=len(keys) == 1))
