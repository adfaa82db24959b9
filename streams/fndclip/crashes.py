"""Finds the poison post that crashes the model's process.

The posts of a crash are scored one at a time, each after a probe, so that a model that cannot score at all
blames none.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

from streams.core.failures import BadRecord
from streams.core.post import Content
from streams.core.score import Score
from streams.crash_notes import CrashNotes
from streams.intake.decoding import probe_content

Scores = list[Score | BadRecord]


class CrashGuard:
    def __init__(self, score: Callable[[Sequence[Content]], Scores], folder: Path) -> None:
        self._score, self._notes = score, CrashNotes(folder)

    def score(self, contents: Sequence[Content]) -> Scores:
        keys = [content.hash for content in contents]
        posts = dict(zip(keys, contents, strict=True))
        suspects = sorted(filter(self._notes.crashes_with, posts))
        scores = {key: self._try_alone(key, posts[key]) for key in suspects}
        if rest := {key: content for key, content in posts.items() if key not in scores}:
            scores |= zip(rest, self._noted(rest), strict=True)
        return [scores[key] for key in keys]

    def _try_alone(self, key: str, content: Content) -> Score | BadRecord:
        if crashes := self._notes.fatal_crashes(key):
            return BadRecord("model_failed", f"the model's process died {crashes} times on this post alone")
        self._score([probe_content()])
        (score,) = self._noted({key: content})
        self._notes.clear(key)
        return score

    def _noted(self, posts: dict[str, Content]) -> Scores:
        with self._notes.working_on(posts.keys()):
            return self._score(list(posts.values()))
