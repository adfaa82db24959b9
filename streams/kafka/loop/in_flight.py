"""Back-pressure: the most that one worker holds of a topic, over all its partitions."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

_BYTES = 32 * 2**20
_BATCHES = 16
_RECORDS = 256
_FETCHES_AT_ONCE = 2


class InFlightLimit:
    """Fetches under way may exceed it, so that a record of any size gets through."""

    def __init__(self, window: int, batch_size: int) -> None:
        self._most_batches = max(_BATCHES, 2 * window, _RECORDS if batch_size == 1 else 0)
        self._bytes = self._batches = 0
        self._fetches = asyncio.Semaphore(_FETCHES_AT_ONCE)
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def fetch_slot(self) -> AsyncIterator[None]:
        """Admits partitions in order of arrival, while under the limit."""
        async with self._fetches:
            while self._bytes >= _BYTES or self._batches >= self._most_batches:
                self._freed.clear()
                await self._freed.wait()
            yield

    def acquire(self, batch_bytes: int) -> None:
        self._bytes += batch_bytes
        self._batches += 1

    def release(self, batch_bytes: int) -> None:
        self._bytes -= batch_bytes
        self._batches -= 1
        self._freed.set()
