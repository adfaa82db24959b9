"""Finds the poison post that crashes the model's process.

A process writes the posts that it is scoring to a locked note, so an unlocked note marks a crash. Its posts
are then scored one at a time, each after a probe, so that a model that cannot score at all blames none.
"""

import faulthandler
import fcntl
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import structlog

from streams.core.failures import BadRecord
from streams.core.post import Content
from streams.core.score import Score
from streams.intake.decoding import probe_content

# A kill from outside may be a coincidence. A fault or an abort rarely is.
_MAX_KILLS = 5
_MAX_FAULTS = 2
_REMEMBERED_SECONDS = 86_400

Scores = list[Score | BadRecord]

log = structlog.get_logger()


class _Crash(NamedTuple):
    note: Path
    is_fault: bool


class CrashGuard:
    """For the one model of a process, because it takes over `faulthandler`. Processes may share `folder`."""

    def __init__(self, score: Callable[[Sequence[Content]], Scores], folder: Path) -> None:
        self._score = score
        self._suspects: set[str] = set()
        self._crashes_alone = defaultdict[str, list[_Crash]](list)
        folder.mkdir(parents=True, exist_ok=True)
        for note in folder.glob("*.note"):
            self._read_if_left(note)
        draft = folder / uuid.uuid4().hex
        self._note = draft.open("ab", buffering=0)
        fcntl.flock(self._note, fcntl.LOCK_EX)
        draft.rename(draft.with_suffix(".note"))
        # On a fault, the traceback follows the posts in the note.
        faulthandler.enable(self._note)

    def score(self, contents: Sequence[Content]) -> Scores:
        keys = [content.hash for content in contents]
        posts = dict(zip(keys, contents, strict=True))
        scores = {key: self._try_alone(key, posts[key]) for key in sorted(posts.keys() & self._suspects)}
        if rest := {key: content for key, content in posts.items() if key not in scores}:
            scores |= zip(rest, self._noted(rest), strict=True)
        return [scores[key] for key in keys]

    def _try_alone(self, key: str, content: Content) -> Score | BadRecord:
        crashes = self._crashes_alone[key]
        if len(crashes) >= _MAX_KILLS or sum(crash.is_fault for crash in crashes) >= _MAX_FAULTS:
            log.error("a post crashes the model; setting it aside", content=key, note=str(crashes[-1].note))
            return BadRecord(
                "model_failed", f"the model's process died {len(crashes)} times on this post alone"
            )
        self._score([probe_content()])
        (score,) = self._noted({key: content})
        self._suspects.remove(key)
        for crash in self._crashes_alone.pop(key):
            crash.note.unlink(missing_ok=True)
        return score

    def _noted(self, posts: dict[str, Content]) -> Scores:
        self._note.write(f"{' '.join(posts)}\n".encode())
        try:
            return self._score(list(posts.values()))
        finally:
            self._note.truncate(0)

    def _read_if_left(self, note: Path) -> None:
        try:
            with note.open(encoding="ascii", errors="replace") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                keys, is_fault = file.readline().split(), bool(file.read())
                is_old = note.stat().st_mtime < time.time() - _REMEMBERED_SECONDS
        except (BlockingIOError, FileNotFoundError):
            return  # Its process is alive, or another has just removed it.
        if is_old or not keys:
            note.unlink(missing_ok=True)
            return
        self._suspects.update(keys)
        if len(keys) == 1:
            self._crashes_alone[keys[0]].append(_Crash(note, is_fault))
