"""Which records each version of the evidence added or replaced, so that `recheck` can look at those alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from streams.core.fields import Frozen


class _Change(Frozen):
    before: str | None
    after: str
    ids: tuple[str, ...]


@dataclass(frozen=True)
class ChangeLog:
    """It only saves time: where it has a gap, every record counts as changed."""

    folder: Path

    def append(self, before: str | None, after: str, ids: Sequence[str]) -> None:
        with self._file.open("a", encoding="utf-8") as file:
            file.write(f"{_Change(before=before, after=after, ids=tuple(ids)).model_dump_json()}\n")

    def since(self, old: str | None, new: str | None) -> frozenset[str] | None:
        """The ids that changed between two versions, or their starts. None, if that is not known."""
        ids, version = set[str](), new
        lines = self._file.read_bytes().splitlines() if self._file.exists() else []
        while not _are_same(version, old):
            try:
                change = _Change.model_validate_json(lines.pop())
            except IndexError, ValidationError:
                return None
            if _are_same(change.after, version):  # Otherwise it is later, or its writer never published it.
                ids.update(change.ids)
                version = change.before
        return frozenset(ids)

    @property
    def _file(self) -> Path:
        return self.folder / "changes-1.jsonl"


def _are_same(version: str | None, start: str | None) -> bool:
    return version.startswith(start) if version and start else version == start
