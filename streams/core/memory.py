"""Tunes how memory is given back: by Python, and by glibc. Other C libraries are left as they are."""

import ctypes
import gc
import platform

_M_ARENA_MAX = -8


def collect_less_often() -> None:
    """For work on thousands of events at a time, which makes many objects and no cycles."""
    gc.set_threshold(100_000, 1)


def limit_heaps(count: int) -> None:
    """By default each thread gets a heap, which keeps the most that the thread has ever needed."""
    if _glibc():
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, count)


def release_free_memory() -> None:
    if _glibc():
        ctypes.CDLL(None).malloc_trim(0)


def _glibc() -> bool:
    return platform.libc_ver()[0] == "glibc"
