"""Keeps a host that has stopped answering from holding up the stream."""

import asyncio
from collections.abc import AsyncIterator, MutableMapping
from contextlib import asynccontextmanager

import httpx
from cachetools import LRUCache, TTLCache

from streams.intake.pictures import BadImage

_STRIKES = 3
_REMEMBERED = 10_000
# Both are in time limits: by default, half a second for a minute.
_SHORT_WAIT, _MEMORY = 1 / 20, 6


class SlowHosts:
    """A URL that timed out gets only a short wait for a while. So does a host that timed out several times,
    and gave no one an answer meanwhile. It is still asked, and any answer clears it, so one poster's slow
    URLs on a shared host do not take the images from other posts.
    """

    def __init__(self, limit_seconds: float) -> None:
        self._limit = limit_seconds
        self._slow_urls: MutableMapping[int, bool] = TTLCache(_REMEMBERED, limit_seconds * _MEMORY)
        self._strikes: MutableMapping[bytes, int] = TTLCache(_REMEMBERED, limit_seconds * _MEMORY)
        self._answered_at = LRUCache[bytes, float](_REMEMBERED)

    @asynccontextmanager
    async def waiting_for(self, url: httpx.URL, deadline: float) -> AsyncIterator[None]:
        """Ends a request at the deadline, in the event loop's time, or earlier if it is known to be slow."""
        clock, host = asyncio.get_running_loop().time, url.netloc
        start = clock()
        is_known = hash(url) in self._slow_urls or self._strikes.get(host, 0) >= _STRIKES
        try:
            async with asyncio.timeout_at(
                min(deadline, start + self._limit * _SHORT_WAIT) if is_known else deadline
            ):
                yield
        except TimeoutError:
            if is_known:
                raise BadImage(
                    "its host has lately been over image_timeout_seconds, and is still slow"
                ) from None
            # A host is not to blame for the time that a slow redirect to it took.
            if deadline - start > self._limit / 2:
                self._slow_urls[hash(url)] = True
                if self._answered_at.get(host, -1) < start:
                    self._strikes[host] = self._strikes.get(host, 0) + 1
            raise BadImage(f"over image_timeout_seconds ({self._limit:g})") from None
        self._answered_at[host] = clock()
        self._strikes.pop(host, None)
