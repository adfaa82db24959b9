"""What one worker may hold at a time, however many partitions it has and however far behind they are."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

_BYTES = 32 * 2**20
_BATCHES = 16
_FETCHES_AT_ONCE = 2


class InFlightLimit:
    """It can be overdrawn by the fetches that are under way, so a record of any size gets through."""

    def __init__(self, window: int) -> None:
        self._most_batches = max(_BATCHES, 2 * window)
        self._bytes = self._batches = 0
        self._fetches = asyncio.Semaphore(_FETCHES_AT_ONCE)
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def fetch_slot(self) -> AsyncIterator[None]:
        """Lets partitions in, in the order of their coming, once there is room."""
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
