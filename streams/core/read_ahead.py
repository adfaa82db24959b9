"""Reads a source that blocks, such as a pipe, without stopping the event loop."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import suppress


class ReadAhead[T]:
    """Gives each item as soon as it is read. Reading pauses while those not taken add up to `limit`."""

    def __init__(self, items: Iterable[T], size: Callable[[T], int], limit: int) -> None:
        self._items, self._size, self._limit = items, size, limit
        self._ready: list[T] = []
        self._ready_size = 0
        self._has_ended = False
        self._failure: Exception | None = None
        self._taken = threading.Condition()
        self._arrived = asyncio.Event()

    async def __aiter__(self) -> AsyncIterator[T]:
        # A daemon, because a read of a quiet pipe cannot be cancelled, and must not delay the exit.
        threading.Thread(target=self._read, args=[asyncio.get_running_loop()], daemon=True).start()
        has_ended = False
        while not has_ended:
            await self._arrived.wait()
            self._arrived.clear()
            with self._taken:
                items, has_ended = self._ready, self._has_ended
                self._ready, self._ready_size = [], 0
                self._taken.notify()
            for item in items:
                yield item
        if self._failure:
            raise self._failure

    def _read(self, loop: asyncio.AbstractEventLoop) -> None:
        try:
            for item in self._items:
                with self._taken:
                    self._ready.append(item)
                    self._ready_size += self._size(item)
                    if len(self._ready) == 1:
                        self._wake(loop)
                    while self._ready_size >= self._limit:
                        self._taken.wait()
        except Exception as error:  # noqa: BLE001
            self._failure = error
        self._has_ended = True
        self._wake(loop)

    def _wake(self, loop: asyncio.AbstractEventLoop) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(self._arrived.set)
