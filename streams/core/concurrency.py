"""Runs coroutines and threads concurrently."""

import asyncio
import functools
import heapq
import itertools
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any


async def run_concurrently[T](*jobs: Coroutine[Any, Any, T]) -> list[T]:
    """The jobs' results. The first to fail cancels the others, and its exception is raised, not a group."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        for finishing in asyncio.as_completed(tasks):
            await finishing
        return [task.result() for task in tasks]
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def one_ahead[T](items: AsyncIterator[list[T]]) -> AsyncIterator[list[T]]:
    """The same lists. The next one is made while the caller works on this one."""
    coming = asyncio.ensure_future(anext(items, None))
    try:
        while (item := await coming) is not None:
            coming = asyncio.ensure_future(anext(items, None))
            yield item
    finally:
        coming.cancel()
        await asyncio.gather(coming, return_exceptions=True)


@functools.cache
def cores() -> int:
    import joblib  # Slow to import, but its count honours a container's CPU quota.

    return int(joblib.cpu_count())


@functools.cache
def thread_pool() -> ThreadPoolExecutor:
    """One thread for each core. Pillow and ONNX Runtime release the GIL while they work."""
    return ThreadPoolExecutor(cores(), thread_name_prefix="core")


@functools.cache
def image_pool() -> ThreadPoolExecutor:
    """Reading an image can take seconds. With more threads than cores, a few such do not hold the others."""
    return ThreadPoolExecutor(cores() + 6, thread_name_prefix="image")


async def run_in[T](pool: ThreadPoolExecutor, work: Callable[..., T], *arguments: object) -> T:
    return await asyncio.wrap_future(pool.submit(work, *arguments))


class PriorityLimit:
    """Admits `size` jobs at once. Of those that wait, the lowest number goes first, and then the oldest."""

    def __init__(self, size: int) -> None:
        self._free, self._size = size, size
        self._waiting: list[tuple[int, int, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()

    def resize(self, size: int) -> None:
        self._free, self._size = self._free + size - self._size, size
        self._admit()

    async def acquire(self, priority: int) -> None:
        admitted = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (priority, next(self._arrivals), admitted))
        self._admit()
        try:
            await admitted
        except asyncio.CancelledError:
            if not admitted.cancelled():
                self.release()
            raise

    def release(self) -> None:
        self._free += 1
        self._admit()

    def _admit(self) -> None:
        while self._waiting and self._free > 0:
            if not (admitted := heapq.heappop(self._waiting)[2]).cancelled():
                self._free -= 1
                admitted.set_result(None)
