"""The HTTP client of one receiver."""

import time
from collections.abc import AsyncIterator
from typing import NamedTuple
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx
from yarl import URL

from streams.core.failures import Outage
from streams.http_calls import RetryAfter

_ABOUT_THE_CHANGE = {400, 409, 410, 413, 422}
_ABOUT_THE_RECEIVER = {408, 429, 502, 503, 504}
_TIMEOUT_SECONDS = 20
# A worker that was frozen for longer may have lost its partition, and another may have sent later changes.
_LATEST_START_SECONDS = 7


class UnclearFailure(Outage):
    """Its cause may be the receiver, or this one change."""

    def __init__(self, service: str, detail: str, status: int | None = None) -> None:
        super().__init__(service, detail)
        self.detail, self.is_client_error = detail, bool(status and 400 <= status < 500)


class Response(NamedTuple):
    status: int
    content: bytes

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300


def open_session() -> aiohttp.ClientSession:
    """It sends several times as many requests a second as httpx, whose certificates it trusts."""
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=httpx.create_ssl_context()),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=_TIMEOUT_SECONDS),
    )


class ReceiverClient:
    """Errors never quote the URL or a response's body: either may hold a secret."""

    def __init__(self, name: str, session: aiohttp.ClientSession, url: str) -> None:
        self._name, self._session, self._url = name, session, URL(url, encoded=True)
        # aiohttp's `trust_env` looks this up for each request, and sends the logins of `.netrc`.
        self._proxy = None if proxy_bypass(self._url.host or "") else getproxies().get(self._url.scheme)
        self._retry_after = RetryAfter(name, longest_seconds=3600)

    async def post(self, body: str, headers: dict[str, str]) -> Response:
        """The response, if it accepts the change or rejects it for good. Anything else is an `Outage`."""
        await self._retry_after.wait(at_most=0)
        data = body.encode()
        headers = {"content-type": "application/json", "content-length": str(len(data)), **headers}
        content = _unless_late(data, time.monotonic() + _LATEST_START_SECONDS)
        try:
            async with self._session.post(
                self._url, data=content, headers=headers, allow_redirects=False, proxy=self._proxy
            ) as answer:
                response = Response(answer.status, await answer.read())
        except aiohttp.ClientConnectorError as error:
            raise Outage(self._name, f"no connection ({type(error).__name__})") from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise UnclearFailure(self._name, f"it gave no answer ({type(error).__name__})") from None
        if response.is_success or (status := response.status) in _ABOUT_THE_CHANGE:
            return response
        self._retry_after.note(answer.headers)
        detail = f"it answered {status} {httpx.codes.get_reason_phrase(status)}"
        raise (
            Outage(self._name, detail)
            if status in _ABOUT_THE_RECEIVER
            else UnclearFailure(self._name, detail, status)
        )


async def _unless_late(data: bytes, deadline: float) -> AsyncIterator[bytes]:
    if time.monotonic() > deadline:
        raise TimeoutError
    yield data
