"""Time limits, retries and `Retry-After` for HTTP calls."""

import asyncio
import functools
import time
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
import stamina

from streams.core.failures import Outage


class Retryable(Exception):
    """A failure that `retrying` tries again: after `pause` seconds, or else with exponential back-off."""

    pause: float | None = None


retrying = functools.partial(
    stamina.retry,
    on=lambda error: isinstance(error, Retryable) and (error.pause is None or error.pause),
    wait_initial=0.2,
    wait_jitter=0.2,
)


def retry_after(response: httpx.Response) -> float:
    """The seconds that its `Retry-After` header asks for, as a number or a date. Otherwise 0."""
    header = response.headers.get("Retry-After", "")
    with suppress(ValueError):
        return max(0, float(header))
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(header).timestamp() - time.time())
    return 0


@dataclass
class HttpService:
    name: str
    client: httpx.AsyncClient
    timeout: float
    max_retry_after: float
    _not_before: float = 0

    async def wait(self, at_most: float) -> None:
        """Waits until the last `Retry-After` has passed. A longer wait is an `Outage`."""
        if (seconds := self._not_before - time.time()) > at_most:
            raise Outage(self.name, f"it asked us to wait for another {seconds:.0f} s")
        await asyncio.sleep(seconds)

    async def post(self, url: str, **request: Any) -> httpx.Response:
        """The timeout covers the whole call. httpx's own only limits silence."""
        async with asyncio.timeout(self.timeout):
            return await self.client.post(url, **request)

    def back_off(self, response: httpx.Response) -> None:
        asked = time.time() + min(retry_after(response), self.max_retry_after)
        self._not_before = max(self._not_before, asked)
