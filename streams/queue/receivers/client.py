"""The line to one receiver, and what its answers mean."""

import asyncio
import time
from collections.abc import Mapping

import httpx

from streams.core.failures import Outage
from streams.core.retry_after import retry_at

_TIMEOUT_SECONDS = 20
_LONGEST_WAIT_SECONDS = 3600
# These are about the item. Any other error, such as 401 or 404, would meet every item alike.
_ABOUT_THE_ITEM = {400, 409, 410, 413, 422}


class ReceiverClient:
    """No message of ours repeats its URL or an answer's body: either may hold a secret."""

    def __init__(self, name: str, client: httpx.AsyncClient, url: str) -> None:
        self._name, self._client, self._url = name, client, url
        self._not_before = 0.0

    async def post(self, body: str, headers: Mapping[str, str]) -> httpx.Response:
        """The answer, if it accepts the item or rejects it for good. Anything else is an `Outage`."""
        if time.time() < self._not_before:
            raise Outage(self._name, "it has asked us to wait")
        headers = {"content-type": "application/json", **headers}
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                response = await self._client.post(self._url, content=body, headers=headers, timeout=None)
        except (httpx.HTTPError, TimeoutError) as error:
            raise Outage(self._name, f"no answer ({type(error).__name__})") from None
        if response.is_success or response.status_code in _ABOUT_THE_ITEM:
            return response
        asked = retry_at(response.headers.get("Retry-After", ""))
        self._not_before = min(asked, time.time() + _LONGEST_WAIT_SECONDS)
        raise Outage(
            self._name,
            f"it answered {response.status_code} {httpx.codes.get_reason_phrase(response.status_code)}",
        )
