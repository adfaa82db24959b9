"""The HTTP client of one receiver."""

import httpx

from streams.core.failures import Outage
from streams.http_calls import HttpService

# These are about the item. Any other error, such as 401 or 404, would fail every item.
_ABOUT_THE_ITEM = {400, 409, 410, 413, 422}


class ReceiverClient:
    """Errors never quote the URL or a response's body: either may hold a secret."""

    def __init__(self, name: str, client: httpx.AsyncClient, url: str) -> None:
        self._service, self._url = HttpService(name, client, timeout=20, max_retry_after=3600), url

    async def post(self, body: str, headers: dict[str, str]) -> httpx.Response:
        """The response, if it accepts the item or rejects it for good. Anything else is an `Outage`."""
        await self._service.wait(at_most=0)
        headers = {"content-type": "application/json", **headers}
        try:
            response = await self._service.post(self._url, content=body, headers=headers, timeout=None)
        except (httpx.HTTPError, TimeoutError) as error:
            raise Outage(self._service.name, f"no answer ({type(error).__name__})") from None
        if response.is_success or (status := response.status_code) in _ABOUT_THE_ITEM:
            return response
        self._service.back_off(response)
        raise Outage(self._service.name, f"it answered {status} {httpx.codes.get_reason_phrase(status)}")
