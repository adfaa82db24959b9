"""Finds the damaged files of a version of the evidence."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from streams.checksums import damaged_files
from streams.evidence.bm25 import Bm25Index
from streams.evidence.manifest import MANIFEST, Manifest, read_manifest

VIEW_FILES = {"photos/views.npy", "photos/codes.npy", "photos/thumbnails"}
"""The photos themselves are not stored, so these cannot be made again."""
_IDS_NAMED = 5
_REPAIR = "run `factstream evidence repair`"
_ADD_AGAIN = (
    "give them to `factstream evidence add` or `sync` again, "
    "or go on without them with `factstream evidence repair --accept-loss`"
)
_PHOTO_TABLES = ("views", "codes", "signs", "hashes", "hash_owners")


class FileWatch:
    """Tells whether a folder's files have changed since it was made. Cheap enough for every batch."""

    def __init__(self, folder: Path) -> None:
        self._files = [str(file) for file in folder.rglob("[!.]*") if file.is_file()]
        self._first = self._states()

    def has_changed(self) -> bool:
        return self._states() != self._first

    def _states(self) -> list[tuple[int, int, int]] | None:
        with suppress(OSError):
            return [(each.st_ino, each.st_size, each.st_mtime_ns) for each in map(os.stat, self._files)]
        return None


def checked_manifest(version: Path) -> Manifest:
    """Raises `ValueError`, with what to do, unless the version has every file and record."""
    if not version.exists():
        raise ValueError(f"it is missing, or the file `current` is damaged; {_REPAIR}")
    damaged, manifest = find_damage(version), read_manifest(version)
    if any(name.endswith("/records.jsonl") or name in VIEW_FILES for name in damaged):
        raise ValueError(f"records are damaged ({', '.join(damaged)}); {_REPAIR} to see which are lost")
    if damaged or not manifest:
        raise ValueError(f"files are damaged ({', '.join(damaged)}); {_REPAIR}")
    if lost := manifest.lost:
        more = f", and {len(lost) - _IDS_NAMED} more" * (len(lost) > _IDS_NAMED)
        raise ValueError(f"records are still lost ({', '.join(lost[:_IDS_NAMED])}{more}); {_ADD_AGAIN}")
    return manifest


def find_damage(version: Path) -> list[str]:
    """The paths, within the version, of the files that are changed or missing."""
    manifest = read_manifest(version)
    if (damaged := damaged_files(version)) is not None:
        return damaged
    checks = _checks(version, is_first_format=bool(manifest and manifest.format == 1))
    return [MANIFEST] * (not manifest) + [name for name, check in checks if _fails(check, version / name)]


def _checks(version: Path, is_first_format: bool) -> Iterator[tuple[str, Callable[[Path], object]]]:
    """For a version without checksums. These find a file that is cut short, but not every changed byte."""
    table = partial(np.load, mmap_mode="r")
    for corpus in ("documents", "fact-checks"):
        yield f"{corpus}/records.jsonl", _check_records
        yield f"{corpus}/passages.npy", table
        yield f"{corpus}/vectors.npy", table
        yield f"{corpus}/words", Bm25Index
    if not is_first_format:
        yield "fact-checks/codes.npy", table
        yield "fact-checks/publishers.json", lambda file: json.loads(file.read_bytes())
    if (version / "photos").exists():
        yield from ((f"photos/{name}.npy", table) for name in _PHOTO_TABLES)
        yield "photos/records.jsonl", _check_last_line
        yield "photos/owners.jsonl", _check_last_line
        yield "photos/thumbnails", lambda file: _check_length(file, "views.npy", "start")


def _fails(check: Callable[[Path], object], path: Path) -> bool:
    try:
        check(path)
    except FileNotFoundError, ValueError, EOFError:
        return True
    return False


def _check_records(file: Path) -> None:
    _check_last_line(file)
    _check_length(file, "passages.npy", "offset")


def _check_last_line(file: Path) -> None:
    with file.open("rb") as lines:
        lines.seek(max(file.stat().st_size - 1, 0))
        if lines.read() not in {b"", b"\n"}:
            raise ValueError("its last line is cut short")


def _check_length(file: Path, table: str, start: str) -> None:
    """The table beside the file says where each of its parts starts. Without it, the end is in doubt."""
    parts = np.load(file.with_name(table), mmap_mode="r")
    if file.stat().st_size < (parts[start] + parts["length"]).max(initial=0):
        raise ValueError("it is cut short")
