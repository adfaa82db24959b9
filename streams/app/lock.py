"""Keeps two runs of a command out of one folder."""

from contextlib import AbstractContextManager
from pathlib import Path

from filelock import FileLock, Timeout

from streams.core.failures import Refusal


def lock_or_refuse(path: Path, if_taken: str, if_unusable: str) -> AbstractContextManager[object]:
    try:
        return FileLock(path).acquire(timeout=0)
    except Timeout:
        raise Refusal(if_taken) from None
    except OSError as error:
        raise Refusal(f"{if_unusable}: {error.strerror}") from None
