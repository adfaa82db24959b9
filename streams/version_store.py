"""Immutable versions: each is a folder, and a pointer moves to the newest atomically."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from streams.checksums import damaged_files, write_checksums
from streams.disk import draft_folder, flush, move_into_place, writing_to

UNKNOWN = "unknown"
"""The version that a damaged pointer names."""


@dataclass(frozen=True)
class VersionStore:
    """Any number of processes may read. Writers take a lock."""

    folder: Path

    def current(self) -> Path | None:
        """The folder of the published version, whose name is that version. Cheap enough for every batch.

        If the pointer is damaged or lost, it is a folder that does not exist.
        """
        # In this order, a first version that is being published is never taken for one without a pointer.
        was_published = bool(self.versions()) and not self._next_pointer.exists()
        try:
            pointer = (self.folder / "current").read_text("ascii", "replace").strip()
        except FileNotFoundError:
            if not was_published:
                return None
            pointer = ""
        return self.folder / "versions" / (pointer if pointer.isalnum() else UNKNOWN)

    def moved_at(self) -> float:
        """When the pointer last moved, as a Unix time; 0 if there is none."""
        try:
            return (self.folder / "current").stat().st_mtime
        except FileNotFoundError:
            return 0

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """Takes the writer's lock and gives an empty folder, which is dropped unless published."""
        with writing_to(self.folder):
            (self.folder / "versions").mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.folder / "writer.lock").acquire()
        with lock, draft_folder(self.folder / "draft") as draft:
            yield draft

    def publish(self, draft: Path, version: str) -> None:
        """Makes the draft current. Call it inside `draft()`. The name must follow from the content.

        A folder of that name is replaced, unless it is known to be whole.
        """
        folder = self.folder / "versions" / version
        self._next_pointer.write_text(version, "ascii")
        flush(self._next_pointer)
        if damaged_files(folder) != []:
            write_checksums(draft)
            move_into_place(draft, folder)
        self._next_pointer.replace(self.folder / "current")
        flush(self.folder)

    def versions(self) -> list[Path]:
        return list(self.folder.glob("versions/*/"))

    @property
    def _next_pointer(self) -> Path:
        return self.folder / "current.draft"
