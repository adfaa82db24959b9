"""Retries and `Retry-After` for HTTP calls."""

import asyncio
import functools
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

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


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that `Retry-After` asks for, as a number or a date. Otherwise 0."""
    header = headers.get("Retry-After", "")
    with suppress(ValueError):
        return max(0, float(header))
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(header).timestamp() - time.time())
    return 0


@dataclass
class RetryAfter:
    """Until when a service has asked to be left alone."""

    service: str
    longest_seconds: float
    _not_before: float = 0

    def note(self, headers: Mapping[str, str]) -> None:
        asked = time.time() + min(retry_after(headers), self.longest_seconds)
        self._not_before = max(self._not_before, asked)

    async def wait(self, at_most: float) -> None:
        """A longer wait is an `Outage`."""
        if (seconds := self._not_before - time.time()) > at_most:
            raise Outage(self.service, f"it asked us to wait for another {seconds:.0f} s")
        if seconds > 0:
            await asyncio.sleep(seconds)
