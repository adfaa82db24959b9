"""Immutable versions: each is a folder, and a pointer moves to the newest atomically."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock


@dataclass(frozen=True)
class VersionStore:
    """Any number of processes may read. Writers take a lock."""

    folder: Path

    def current(self) -> Path | None:
        """The folder of the published version, whose name is that version. Cheap enough for every batch."""
        try:
            return self.folder / "versions" / (self.folder / "current").read_text("ascii").strip()
        except FileNotFoundError:
            return None

    def moved_at(self) -> float:
        """When the pointer last moved, as a Unix time; 0 if nothing is published."""
        return (self.folder / "current").stat().st_mtime if self.current() else 0

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """Takes the writer's lock and gives an empty folder, which is dropped unless published."""
        (self.folder / "versions").mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / "writer.lock"):
            draft = self.folder / "draft"
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            try:
                yield draft
            finally:
                shutil.rmtree(draft, ignore_errors=True)

    def publish(self, draft: Path, version: str) -> None:
        """Makes the draft current. Call it inside `draft()`. The name must follow from the content."""
        folder = self.folder / "versions" / version
        if not folder.exists():
            _flush(*draft.rglob("*"), draft)
            draft.rename(folder)
        pointer = self.folder / "current.draft"
        pointer.write_text(version, "ascii")
        _flush(folder.parent, pointer)
        pointer.replace(self.folder / "current")
        _flush(self.folder)


def _flush(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
