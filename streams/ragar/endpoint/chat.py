"""One structured call to a chat endpoint. It ends in a whole, valid reply, an `Abstention` or an `Outage`."""

import base64
import json
from collections.abc import Sequence
from typing import Any, TypeVar

import httpx
from cachetools import LRUCache
from pydantic import BaseModel, ValidationError

from streams.core.failures import Outage
from streams.core.fields import digest
from streams.http_calls import HttpService, Retryable, retrying
from streams.metrics import REASONER_CALLS, REASONER_TOKENS
from streams.ragar.budget import Budget
from streams.ragar.endpoint.replies import Completion
from streams.ragar.prompts import as_data
from streams.ragar.reasoner import Abstention

AnyReply = TypeVar("AnyReply", bound=BaseModel)
Request = dict[str, Any]

_SERVICE = "the reasoner's endpoint"
_PAUSES = (0.5, 1, 2)
# Statuses that a retry will not change, and the setting to look at if every request gets one.
_REFUSALS: dict[int | None, str] = {
    **dict.fromkeys([400, 413, 415, 422], "endpoint_model and endpoint_options"),
    **dict.fromkeys([401, 403], "endpoint_key"),
    404: "endpoint_url and endpoint_model",
}


class Rejected(Abstention):
    """The endpoint works, but not for this request."""

    def __init__(self, detail: str) -> None:
        super().__init__("reasoner_failed", f"The endpoint answers others, but for this post {detail}.")


class _Failed(Retryable):
    def __init__(self, detail: str, status: int | None = None) -> None:
        super().__init__(detail)
        self.status = status


class Chat:
    def __init__(self, client: httpx.AsyncClient, options: Request, seconds: float, budget: Budget) -> None:
        self._service, self._budget = HttpService(_SERVICE, client, seconds, max_retry_after=86400), budget
        defaults = {"temperature": 0, "seed": 0, "max_tokens": 1000}
        self.options = {name: value for name, value in (defaults | options).items() if value is not None}
        # After an outage of any service a check starts again. It must not pay for its calls again.
        self._replies: LRUCache[str, str] = LRUCache(1024)

    async def ask(
        self, prompt: str, data: object, model: type[AnyReply], matched: bool, images: Sequence[bytes] = ()
    ) -> AnyReply:
        """`prompt` is ours. `data` is other people's text, and travels as JSON in a message of its own."""
        request = self._request(prompt, data, model, images)
        key = digest(json.dumps(request))
        content = self._replies.get(key) or await self._complete(request, matched)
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

    async def _complete(self, request: Request, matched: bool) -> str:
        """An endpoint that fails for all is an `Outage`. A request that alone fails is `Rejected`."""
        pauses = iter(_PAUSES)

        @retrying(attempts=len(_PAUSES) + 1, timeout=None)
        async def attempt() -> str:
            try:
                return _content(await self._send(request, matched))
            except _Failed as failure:
                failure.pause = pause = next(pauses, None)
                if failure.status == 429:
                    if pause is None:
                        raise Outage(_SERVICE, str(failure)) from None
                elif failure.status in _REFUSALS or pause is None:
                    await self._probe(request, matched)
                    raise Rejected(str(failure)) from None
                elif pause == _PAUSES[-1]:
                    # Good probes before and after the last attempt rule out an outage.
                    await self._probe(request, matched)
                raise

        return await attempt()

    async def _probe(self, request: Request, matched: bool) -> None:
        """Raises `Outage` unless the same request, with nothing of the post in it, is answered."""
        prompt, _ = request["messages"]
        try:
            await self._send(request | {"messages": [prompt, {"role": "user", "content": "{}"}]}, matched)
        except _Failed as failure:
            advice = f"; check {_REFUSALS[failure.status]}" if failure.status in _REFUSALS else ""
            raise Outage(_SERVICE, f"{failure}{advice}") from None

    async def _send(self, request: Request, matched: bool) -> Completion:
        await self._service.wait(at_most=self._service.timeout)
        async with self._budget.call(matched):
            try:
                response = await self._service.post("chat/completions", json=request)
            except httpx.ConnectError:
                raise Outage(_SERVICE, "no connection; check endpoint_url") from None
            except (httpx.HTTPError, TimeoutError) as error:
                raise _Failed(f"it gave no answer ({type(error).__name__})") from None
            completion = self._read(response)
        REASONER_CALLS.labels("endpoint").inc()
        if completion.usage:
            REASONER_TOKENS.labels("input").inc(completion.usage.prompt_tokens)
            REASONER_TOKENS.labels("output").inc(completion.usage.completion_tokens)
        return completion

    def _read(self, response: httpx.Response) -> Completion:
        """An error's body stays out of our messages: it may repeat the key, or the post."""
        status = response.status_code
        if not response.is_success:
            self._service.back_off(response)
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
