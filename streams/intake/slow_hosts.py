"""Keeps a host that has stopped answering from holding up the stream."""

import asyncio
from collections.abc import AsyncIterator, MutableMapping
from contextlib import asynccontextmanager

import httpx
from cachetools import LRUCache, TTLCache

from streams.http_calls import Retryable
from streams.intake.decoding import BadImage

_STRIKES = 3
_REMEMBERED = 10_000
# These are in time limits: by default, half a second, half a minute and a minute.
_SHORT_WAIT, _BETWEEN_PROBES, _MEMORY = 1 / 20, 3, 6


class NoAnswer(BadImage, Retryable):
    """The fault may be on either side."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason, temporary=True)


class SlowHosts:
    """A circuit breaker. A URL that timed out gets only a short wait for a while.

    So does a host that timed out for several posts and answered none. It is probed now and then with the
    full limit, and any answer clears it.
    """

    def __init__(self, limit_seconds: float) -> None:
        self._limit = limit_seconds
        self._slow_urls: MutableMapping[int, bool] = TTLCache(_REMEMBERED, limit_seconds * _MEMORY)
        self._strikes: MutableMapping[bytes, list[str]] = TTLCache(_REMEMBERED, limit_seconds * _MEMORY)
        self._probe_ends: MutableMapping[bytes, float] = TTLCache(
            _REMEMBERED, limit_seconds * _BETWEEN_PROBES
        )
        self._answered_at = LRUCache[bytes, float](_REMEMBERED)

    @asynccontextmanager
    async def waiting_for(self, url: httpx.URL, post_id: str, deadline: float) -> AsyncIterator[None]:
        """Ends a request at the deadline, in the event loop's time, or earlier if it is known to be slow."""
        clock, host = asyncio.get_running_loop().time, url.netloc
        start = clock()
        end = min(deadline, self._wait_until(url, start))
        try:
            async with asyncio.timeout_at(end):
                yield
        except TimeoutError:
            if end < deadline:
                raise NoAnswer(
                    "its host has lately been over image_timeout_seconds, and is still slow"
                ) from None
            # A host is not to blame for the time that a slow redirect to it took.
            if deadline - start > self._limit / 2:
                self._slow_urls[hash(url)] = True
                if self._answered_at.get(host, -1) < start:
                    self._strikes[host] = list({*self._strikes.get(host, ()), post_id})[:_STRIKES]
            raise NoAnswer(f"over image_timeout_seconds ({self._limit:g})") from None
        self._answered_at[host] = clock()
        self._strikes.pop(host, None)
        self._probe_ends.pop(host, None)

    def _wait_until(self, url: httpx.URL, now: float) -> float:
        """Until when to wait. While a probe holds up the stream anyway, other requests wait with it."""
        soon = now + self._limit * _SHORT_WAIT
        if hash(url) in self._slow_urls:
            return soon
        if len(self._strikes.get(url.netloc, ())) < _STRIKES:
            return now + self._limit
        return max(soon, self._probe_ends.setdefault(url.netloc, now + self._limit))
