"""One structured call to a chat endpoint. It ends in a whole, valid reply, an `Abstention` or an `Outage`."""

import asyncio
import base64
import json
import time
from collections import deque
from collections.abc import MutableMapping, Sequence
from dataclasses import dataclass
from typing import Any

import httpx
from cachetools import LRUCache, TTLCache
from pydantic import BaseModel, ValidationError

from streams.core.failures import Outage
from streams.core.fields import digest
from streams.http_calls import RetryAfter
from streams.metrics import REASONER_CALLS, REASONER_TOKENS
from streams.ragar.budget import Budget
from streams.ragar.endpoint.replies import Completion
from streams.ragar.prompts import as_data
from streams.ragar.reasoner import Abstention, Unanswered

Request = dict[str, Any]

_SERVICE = "the reasoner's endpoint"
_PAUSES = (0.5, 1, 2)
# Statuses that a retry will not change, and the setting to look at if every request gets one.
_REFUSALS: dict[int | None, str] = {
    **dict.fromkeys([400, 413, 415, 422], "endpoint_model and endpoint_options"),
    **dict.fromkeys([401, 403], "endpoint_key"),
    404: "endpoint_url and endpoint_model",
}
# A server that sheds load says so to some requests while it answers others, so they get more rounds of tries.
_OVERLOADED, _ROUNDS_IF_OVERLOADED = {502, 503, 504, 529}, 5


class Rejected(Abstention):
    """The endpoint works, but not for this request."""

    def __init__(self, detail: str) -> None:
        super().__init__("reasoner_failed", f"The endpoint answers others, but for this post {detail}.")


class _Failed(Exception):
    def __init__(self, detail: str, status: int | None = None) -> None:
        super().__init__(detail)
        self.status = status


@dataclass
class _Failing:
    since: float
    rounds: int = 0
    """Those of its rounds of tries that failed although the endpoint had answered others."""


class Chat:
    def __init__(self, client: httpx.AsyncClient, options: Request, seconds: float, budget: Budget) -> None:
        self._client, self._seconds, self._budget = client, seconds, budget
        self._retry_after = RetryAfter(_SERVICE, longest_seconds=86400)
        defaults = {"temperature": 0, "seed": 0, "max_tokens": 1000}
        self.options = {name: value for name, value in (defaults | options).items() if value is not None}
        # After an outage of any service a check starts again. It must not pay for its calls again.
        self._replies: LRUCache[str, str] = LRUCache(1024)
        self._failing: MutableMapping[str, _Failing] = TTLCache(1024, 2 * seconds + 60)
        self._answered = deque[float](maxlen=1024)
        """When the latest requests that were about a post, and were answered, were sent."""
        self._is_timing_out = False

    async def ask[AnyReply: BaseModel](
        self, prompt: str, data: object, model: type[AnyReply], images: Sequence[bytes] = ()
    ) -> AnyReply:
        """`prompt` is ours. `data` is other people's text, and travels as JSON in a message of its own."""
        request = self._request(prompt, data, model, images)
        key = digest(json.dumps(request))
        content = self._replies.get(key) or await self._complete(request, key)
        try:
            reply = model.model_validate_json(content)
        except ValidationError:
            raise Abstention("reasoner_failed", "The model's reply was malformed.") from None
        self._replies[key] = content
        return reply

    def _request(self, prompt: str, data: object, model: type[BaseModel], images: Sequence[bytes]) -> Request:
        text = as_data(data)
        uris = [f"data:image/jpeg;base64,{base64.b64encode(image).decode()}" for image in images]
        parts = [
            *({"type": "image_url", "image_url": {"url": u}} for u in uris),
            {"type": "text", "text": text},
        ]
        schema = {"name": model.__name__, "strict": True, "schema": model.model_json_schema()}
        return self.options | {
            "messages": [
                {"role": "system", "content": prompt},
                {"role": "user", "content": parts if images else text},
            ],
            "response_format": {"type": "json_schema", "json_schema": schema},
        }

    async def _complete(self, request: Request, key: str) -> str:
        """An overloaded server may answer a probe, so only other posts' requests can show that it works."""
        failing = self._failing.get(key)
        # One answer among many failures is no sign of health.
        has_answered_others = failing and sum(at > failing.since for at in self._answered) >= len(
            self._failing
        )
        try:
            completion = await self._send_with_retries(request, key)
        except _Failed as failure:
            if failure.status in _REFUSALS:
                await self._probe(request)
                raise Rejected(str(failure)) from None
            if failure.status == 429:
                raise Outage(_SERVICE, str(failure)) from None
            if failing and has_answered_others:
                failing.rounds += 1
                if failing.rounds >= (_ROUNDS_IF_OVERLOADED if failure.status in _OVERLOADED else 1):
                    self._failing.pop(key, None)
                    raise Rejected(str(failure)) from None
            raise Unanswered(_SERVICE, str(failure)) from None
        self._failing.pop(key, None)
        return _content(completion)

    async def _send_with_retries(self, request: Request, key: str) -> Completion:
        pauses = iter(_PAUSES)
        while True:
            sent_at = time.monotonic()
            try:
                completion = await self._send(request)
            except _Failed as failure:
                if failure.status in _REFUSALS:
                    raise
                self._failing[key] = self._failing.get(key) or _Failing(sent_at)
                if (pause := next(pauses, None)) is None:
                    raise
                await asyncio.sleep(pause)
            else:
                self._answered.append(sent_at)
                return completion

    async def _probe(self, request: Request) -> None:
        """Tells a refusal of the post from one of our settings, which is an `Outage`."""
        prompt, _ = request["messages"]
        try:
            await self._send(request | {"messages": [prompt, {"role": "user", "content": "{}"}]})
        except _Failed as failure:
            advice = f"; check {_REFUSALS[failure.status]}" if failure.status in _REFUSALS else ""
            raise Outage(_SERVICE, f"{failure}{advice}") from None

    async def _send(self, request: Request) -> Completion:
        """A call that times out is paid for, as the model may have done the work."""
        await self._retry_after.wait(at_most=self._seconds)
        try:
            async with self._budget.call() as reservation:
                try:
                    completion = self._read(await self._post(request))
                except _Failed, Outage:
                    reservation.refund()
                    raise
        except TimeoutError:
            self._is_timing_out = True
            raise _Failed("it gave no answer in time") from None
        except Abstention:
            if self._is_timing_out:
                raise Outage(_SERVICE, "calls that timed out have used up max_calls_per_hour") from None
            raise
        self._is_timing_out = False
        REASONER_CALLS.labels("endpoint").inc()
        if completion.usage:
            REASONER_TOKENS.labels("input").inc(completion.usage.prompt_tokens)
            REASONER_TOKENS.labels("output").inc(completion.usage.completion_tokens)
        return completion

    async def _post(self, request: Request) -> httpx.Response:
        try:
            async with asyncio.timeout(self._seconds):  # httpx's own only limits silence.
                return await self._client.post("chat/completions", json=request)
        except httpx.ConnectError, httpx.ConnectTimeout:
            raise Outage(_SERVICE, "no connection; check endpoint_url") from None
        except httpx.HTTPError as error:
            raise _Failed(f"it gave no answer ({type(error).__name__})") from None

    def _read(self, response: httpx.Response) -> Completion:
        """An error's body stays out of our messages: it may repeat the key, or the post."""
        status = response.status_code
        if not response.is_success:
            self._retry_after.note(response.headers)
            raise _Failed(f"it answered {status}", status)
        try:
            return Completion.model_validate_json(response.content)
        except ValidationError:
            raise _Failed("its answer was no chat completion") from None


def _content(completion: Completion) -> str:
    choice = completion.choices[0]
    if choice.finish_reason != "stop" or not choice.message.content:
        raise Abstention("reasoner_failed", "The model's reply was cut off or withheld.")
    return choice.message.content
