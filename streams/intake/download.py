"""Downloads images that strangers point to, from public addresses only."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import httpx
import stamina
from ssrfguard import BlockedAddressError, BlockedURLError, Policy, SSRFGuardError
from ssrfguard.httpx import AsyncClient

from streams.core.post import Limits
from streams.intake.pictures import BadImage
from streams.intake.slow_hosts import SlowHosts

_ATTEMPTS = 3
_AT_ONCE = 200
_BYTES_IN_MEMORY = 256 * 2**10
_OPTIONS: dict[str, Any] = {
    "headers": {"User-Agent": "factstream", "Accept": "image/*", "Accept-Encoding": "identity"},
    "limits": httpx.Limits(max_connections=_AT_ONCE, max_keepalive_connections=20),
    "timeout": None,
    "trust_env": False,  # A proxy would resolve names itself, out of the guard's sight.
}


class _PassingFailure(BadImage):
    """Worth trying again."""


class Downloader:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._named_hosts = {host.lower() for host in limits.image_hosts}
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._slow_hosts = SlowHosts(limits.image_timeout_seconds)
        self._clients: dict[bool, httpx.AsyncClient] = {}

    async def close(self) -> None:
        for client in self._clients.values():
            await client.aclose()

    @asynccontextmanager
    async def get(self, url: str) -> AsyncIterator[IO[bytes]]:
        """The body, cut short once it is past the limit. A large one waits on disk."""
        # The clock starts at its turn, or other posts' slow hosts would cost a post its image.
        async with self._turns:
            with SpooledTemporaryFile(_BYTES_IN_MEMORY) as body:
                try:
                    await self._follow(httpx.URL(url), body)
                except (BlockedAddressError, BlockedURLError):
                    raise BadImage(
                        "not a plain URL of a public address, and its host is not in image_hosts"
                    ) from None
                except (SSRFGuardError, httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
                    raise BadImage(f"download failed: {type(error).__name__}") from None
                yield body

    async def _follow(self, url: httpx.URL, body: IO[bytes]) -> None:
        """The time limit covers every redirect and attempt."""
        deadline = asyncio.get_running_loop().time() + self._limits.image_timeout_seconds
        for _ in range(self._limits.image_redirects + 1):
            async with self._slow_hosts.waiting_for(url, deadline):
                moved_to = await self._request(url, body)
            if moved_to is None:
                return
            url = moved_to
        raise BadImage(f"over image_redirects ({self._limits.image_redirects})")

    @stamina.retry(on=_PassingFailure, attempts=_ATTEMPTS, wait_initial=0.2, wait_jitter=0.2)
    async def _request(self, url: httpx.URL, body: IO[bytes]) -> httpx.URL | None:
        """Writes the body, or gives where it has moved to."""
        try:
            async with self._client(url.host in self._named_hosts).stream("GET", url) as response:
                if response.next_request:
                    return response.next_request.url
                if not response.is_success:
                    passing = response.is_server_error or response.status_code in {408, 429}
                    raise (_PassingFailure if passing else BadImage)(f"HTTP {response.status_code}")
                body.truncate(body.seek(0))
                # Raw, because a small compressed body can unpack to any size.
                async for chunk in response.aiter_raw():
                    body.write(chunk)
                    if body.tell() > self._limits.max_image_bytes:
                        break
                return None
        except (httpx.TransportError, OSError) as error:
            raise _PassingFailure(f"download failed: {type(error).__name__}") from None

    def _client(self, host_is_named: bool) -> httpx.AsyncClient:
        """Each hop of a redirect picks its client again, so a named host cannot send us to a private one."""
        if host_is_named not in self._clients:
            self._clients[host_is_named] = (
                httpx.AsyncClient(**_OPTIONS) if host_is_named else AsyncClient(policy=Policy(), **_OPTIONS)
            )
        return self._clients[host_is_named]
