"""The cache of downloads and built engines, which every home shares."""

import shutil
from collections.abc import Callable
from pathlib import Path

import platformdirs
from filelock import FileLock


def cache_folder() -> Path:
    return platformdirs.user_cache_path("factstream", ensure_exists=True)


def built_once(name: str, build: Callable[[Path], None]) -> Path:
    """The cached folder `name`, which `build` fills if need be. No one sees it half built.

    The name must change whenever the content would.
    """
    folder = cache_folder() / name
    if folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            draft = Path(f"{folder}.draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            build(draft)
            draft.rename(folder)
    return folder
