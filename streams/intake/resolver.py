"""Tells an outage of our own resolver from one poster's dead host."""

import asyncio
import socket
import time

from streams.core.failures import Outage

# No poster can make this name fail.
_CONTROL = "example.com"


class ResolverCheck:
    """`known_host` has resolved here before. Without one, the network may simply be closed."""

    def __init__(self, known_host: str | None) -> None:
        self.known_host = known_host
        self._one_check = asyncio.Lock()
        self._checked_at, self._is_away = float("-inf"), False

    async def raise_if_away(self) -> None:
        """Downloads that fail together share one check."""
        asked_at = time.monotonic()
        async with self._one_check:
            if self.known_host and self._checked_at < asked_at:
                self._is_away = await _gets_no_answer(self.known_host) and await _gets_no_answer(_CONTROL)
                self._checked_at = time.monotonic()
        if self._is_away:
            raise Outage("DNS", "it answers neither for the images' hosts nor for others")


async def _gets_no_answer(host: str) -> bool:
    """NXDOMAIN counts as an answer."""
    try:
        await asyncio.get_running_loop().getaddrinfo(host, None)
    except (OSError, UnicodeError) as error:
        return error.args[:1] == (socket.EAI_AGAIN,)
    return False
