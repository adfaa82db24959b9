"""Server-sent events from Mastodon's streaming API, which has no cursor."""

from collections.abc import AsyncGenerator

import httpx
from httpx_sse import aconnect_sse
from pydantic import SecretStr
from pydantic_core import to_json
from yarl import URL

from streams.core.failures import Outage, Refusal
from streams.core.post import read_id
from streams.firehose.source import (
    SERVICE,
    Cursor,
    Gap,
    Received,
    Rejection,
    failure_of,
    name_of,
    now,
    read_url,
)
from streams.http_calls import RetryAfter
from streams.intake.mastodon import MASTODON, STATUS_EVENTS
from streams.intake.rows import load_json

_API = "/api/v1/streaming"


class Mastodon:
    format = MASTODON

    def __init__(self, url: str, token: SecretStr | None, silence_seconds: float) -> None:
        address = read_url(url, "http", "https")
        secret = address.query.get("access_token", token.get_secret_value() if token else "").strip()
        if not (secret.isascii() and secret.isprintable()):
            raise Refusal("the access token has a character that no token has")
        self._headers = {"Authorization": f"Bearer {secret}"} if secret else {}
        self.url, self._silence_seconds = _stream(address), silence_seconds
        self._name = name_of(self.url)
        self._retry_after = RetryAfter(SERVICE, longest_seconds=300)

    async def connect(self, after: Cursor | None) -> AsyncGenerator[Received | Gap]:
        """A quiet server still writes a comment every 15 seconds."""
        await self._retry_after.wait(at_most=5)
        try:
            async with (
                httpx.AsyncClient(headers=self._headers, timeout=self._silence_seconds) as client,
                aconnect_sse(client, "GET", str(self.url)) as events,
            ):
                self._check(events.response)
                yield Gap(after, now()) if after else Received(now())
                async for event in events.aiter_sse():
                    yield _received(event.event, event.data)
        except httpx.TimeoutException:
            raise Outage(SERVICE, f"{self._name} was silent for {self._silence_seconds:g} s") from None
        except (httpx.HTTPError, OSError) as error:
            raise Outage(SERVICE, f"{self._name}: {str(error) or 'the connection broke'}") from None
        raise Outage(SERVICE, f"{self._name} closed the connection")

    def _check(self, response: httpx.Response) -> None:
        self._retry_after.note(response.headers)
        if request := response.next_request:
            moved = request.url.copy_with(query=None)
            raise Rejection(f"{self._name} has moved; if you trust it with the token, follow {moved}")
        if response.status_code in {401, 403}:
            raise failure_of(
                self._name, response.status_code, "set mastodon_token to a user's, with read:statuses"
            )
        if response.status_code != 200 or "event-stream" not in response.headers.get("Content-Type", ""):
            raise failure_of(self._name, response.status_code, "check that this is a Mastodon stream's URL")


def _stream(url: URL) -> URL:
    """The public timeline, unless the URL names another in its path or, as for a WebSocket, in `stream`."""
    if url.path.rstrip("/") in {"", _API}:
        url = url.with_path(f"{_API}/{url.query.get('stream', 'public').replace(':', '/')}", keep_query=True)
    return url.without_query_params("access_token", "stream")


def _received(event: str, payload: str) -> Received:
    """Other events are dropped here, because a user's stream has private conversations among them."""
    if event != "delete" and event not in STATUS_EVENTS:
        return Received(now())
    post_id = read_id(payload if event == "delete" else load_json(payload))
    return Received(now(), to_json({"event": event, "payload": payload}), post_id)
