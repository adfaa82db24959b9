"""Writing folders so that they outlast a power cut, and saying why a disk takes no writes."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from streams.core.failures import Unusable

FULL_OR_READ_ONLY = {errno.ENOSPC, errno.EDQUOT, errno.EROFS}
_PROBE_BYTES = 2**16


def write_problem(folder: Path) -> str | None:
    """Why nothing can be written in the folder, if that is so."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(bytes(_PROBE_BYTES))
    except OSError as error:
        return _cannot_write(folder, error)
    return None


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Raises `Unusable` in place of an error that a full or read-only disk has caused."""
    try:
        yield
    except Exception as error:
        if isinstance(error, OSError) and error.errno in FULL_OR_READ_ONLY:
            raise Unusable("the disk", _cannot_write(folder, error)) from None
        # numpy, tantivy and others drop the error's number, so the disk itself is asked.
        if problem := write_problem(folder):
            raise Unusable("the disk", problem) from None
        raise


@contextmanager
def draft_folder(draft: Path) -> Iterator[Path]:
    """An empty folder, which is dropped unless it is moved into place. The caller holds a lock."""
    shutil.rmtree(draft, ignore_errors=True)
    try:
        with writing_to(draft.parent):  # Inside the `try`, because dropping the draft frees space.
            draft.mkdir()
            yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def move_into_place(draft: Path, folder: Path) -> None:
    """Replaces any folder that is there. No one sees a part of either."""
    flush(*(path for path in draft.rglob("*") if not path.is_symlink()), draft)
    replaced = draft.with_name(f"{draft.name}.replaced")
    shutil.rmtree(replaced, ignore_errors=True)
    if folder.exists():
        folder.rename(replaced)
    draft.rename(folder)
    flush(folder.parent)
    shutil.rmtree(replaced, ignore_errors=True)


def flush(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _cannot_write(folder: Path, error: OSError) -> str:
    return f"cannot write to {folder}: {error.strerror}"
