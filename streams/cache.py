"""The cache of downloads and built engines, which every home shares."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs
import structlog
from filelock import FileLock

from streams.checksums import damaged_files, write_checksums
from streams.disk import draft_folder, move_into_place, writing_to

log = structlog.get_logger()


def cache_folder() -> Path:
    return platformdirs.user_cache_path("factstream")


def built_once(
    name: str, build: Callable[[Path], None], check: Callable[[Path], object] = lambda folder: None
) -> Path:
    """The cached folder `name`, which `build` fills if it is missing or damaged. No one sees it half built.

    The name must change whenever the content would. An earlier release's folder has no checksums: it is
    kept unless `check` raises.
    """
    folder = cache_folder() / name
    if damaged_files(folder) == []:
        return folder
    if not _damage(folder, check):
        with suppress(OSError):  # The cache may be read-only.
            write_checksums(folder)
        return folder
    with writing_to(folder.parent):
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(f"{folder}.lock").acquire()
    with lock:
        if damage := _damage(folder, check):
            if folder.exists():
                log.warning("a cached folder is damaged; building it again", folder=str(folder), cause=damage)
            with draft_folder(Path(f"{folder}.draft")) as draft:
                build(draft)
                write_checksums(draft)
                move_into_place(draft, folder)
    return folder


def _damage(folder: Path, check: Callable[[Path], object]) -> str:
    """Empty if the folder can be used."""
    if not folder.exists():
        return "it is missing"
    if (damaged := damaged_files(folder)) is not None:
        return ", ".join(damaged)
    try:
        check(folder)
    except Exception as error:  # noqa: BLE001 - Each library has its own errors for a damaged file.
        return f"{type(error).__name__}: {error}"
    return ""
