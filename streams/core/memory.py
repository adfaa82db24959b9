"""Keeps glibc from holding on to memory that images have used. Other C libraries are left as they are."""

import ctypes
import platform

_M_ARENA_MAX = -8


def limit_heaps(count: int) -> None:
    """By default each thread gets a heap, which keeps the most that the thread has ever needed."""
    if _glibc():
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, count)


def release_free_memory() -> None:
    if _glibc():
        ctypes.CDLL(None).malloc_trim(0)


def _glibc() -> bool:
    return platform.libc_ver()[0] == "glibc"
