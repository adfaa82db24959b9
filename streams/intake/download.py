"""Downloads the images of untrusted posts, from public addresses only."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from http.cookiejar import CookieJar, DefaultCookiePolicy
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import httpx
from ssrfguard import BlockedAddressError, BlockedURLError, Policy, SSRFGuardError
from ssrfguard.httpx import AsyncClient

from streams.core.failures import Outage
from streams.core.post import Limits, host_and_port
from streams.http_calls import Retryable, retry_after, retrying
from streams.intake.decoding import BadImage
from streams.intake.resolver import ResolverCheck
from streams.intake.slow_hosts import NoAnswer, SlowHosts

_ATTEMPTS = 3
_AT_ONCE = 200
_BYTES_IN_MEMORY = 256 * 2**10
_OPTIONS: dict[str, Any] = {
    "headers": {"User-Agent": "factstream", "Accept": "image/*", "Accept-Encoding": "identity"},
    "cookies": CookieJar(DefaultCookiePolicy(allowed_domains=[])),
    "limits": httpx.Limits(max_connections=_AT_ONCE, max_keepalive_connections=20),
    "timeout": None,
    "trust_env": False,  # A proxy would resolve names itself, out of the guard's sight.
}


class _Busy(BadImage, Retryable):
    pass


class Downloader:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._named_hosts = list(map(host_and_port, limits.image_hosts))
        self._resolver = ResolverCheck(self._named_hosts[0][0] if self._named_hosts else None)
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._slow_hosts = SlowHosts(limits.image_timeout_seconds)
        self._clients: dict[bool, httpx.AsyncClient] = {}

    async def close(self) -> None:
        for client in self._clients.values():
            await client.aclose()

    @asynccontextmanager
    async def get(self, url: str, post_id: str) -> AsyncIterator[IO[bytes]]:
        """The body, cut short once it is past the limit. A large one waits on disk."""
        # The clock starts once it has a slot, so that other posts' slow hosts do not count.
        async with self._slots:
            with _disk_outage(), SpooledTemporaryFile(_BYTES_IN_MEMORY) as body:
                try:
                    await self._follow(httpx.URL(url), post_id, body)
                except NoAnswer:
                    await self._rule_out_our_resolver()
                    raise
                except (BlockedAddressError, BlockedURLError):
                    raise BadImage(
                        "not a plain URL of a public address, and its host is not in image_hosts"
                    ) from None
                except (SSRFGuardError, httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
                    raise BadImage(f"download failed: {type(error).__name__}") from None
                yield body

    async def _rule_out_our_resolver(self) -> None:
        try:
            await self._resolver.raise_if_away()
        except Outage:
            # The hosts that have timed out are not to blame.
            self._slow_hosts = SlowHosts(self._limits.image_timeout_seconds)
            raise

    async def _follow(self, url: httpx.URL, post_id: str, body: IO[bytes]) -> None:
        """The time limit covers every redirect and attempt."""
        deadline = asyncio.get_running_loop().time() + self._limits.image_timeout_seconds
        for _ in range(self._limits.image_redirects + 1):
            async with self._slow_hosts.waiting_for(url, post_id, deadline):
                moved_to = await self._request(url, body, deadline)
            if moved_to is None:
                self._resolver.known_host = url.raw_host.decode()
                return
            url = moved_to
        raise BadImage(f"over image_redirects ({self._limits.image_redirects})")

    @retrying(attempts=_ATTEMPTS)
    async def _request(self, url: httpx.URL, body: IO[bytes], deadline: float) -> httpx.URL | None:
        """Writes the body, or gives where it has moved to."""
        try:
            async with self._client(self._is_named(url)).stream("GET", url) as response:
                if response.next_request:
                    return response.next_request.url
                if not response.is_success:
                    raise _failure(response, deadline)
                with _disk_outage():
                    body.truncate(body.seek(0))
                # Raw, because a small compressed body can unpack to any size.
                async for chunk in response.aiter_raw():
                    with _disk_outage():
                        body.write(chunk)
                    if body.tell() > self._limits.max_image_bytes:
                        break
                return None
        except (httpx.TransportError, OSError) as error:
            raise NoAnswer(f"download failed: {type(error).__name__}") from None

    def _is_named(self, url: httpx.URL) -> bool:
        port = url.port or (443 if url.scheme == "https" else 80)
        hosts = (url.host, url.raw_host.decode())
        return any(host in hosts and its_port in (None, port) for host, its_port in self._named_hosts)

    def _client(self, host_is_named: bool) -> httpx.AsyncClient:
        """Each hop of a redirect picks its client again, so a named host cannot send us to a private one."""
        if host_is_named not in self._clients:
            self._clients[host_is_named] = (
                httpx.AsyncClient(**_OPTIONS) if host_is_named else AsyncClient(policy=Policy(), **_OPTIONS)
            )
        return self._clients[host_is_named]


def _failure(response: httpx.Response, deadline: float) -> BadImage:
    """There is no retry if `Retry-After` is past the deadline."""
    reason, seconds = f"HTTP {response.status_code}", retry_after(response.headers)
    may_pass = response.is_server_error or response.status_code in {408, 429}
    if not (may_pass and asyncio.get_running_loop().time() + seconds < deadline):
        return BadImage(reason, temporary=may_pass)
    busy = _Busy(reason, temporary=True)
    busy.pause = seconds or None
    return busy


@contextmanager
def _disk_outage() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Outage("the temporary folder", error.strerror or type(error).__name__) from None
