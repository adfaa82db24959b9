"""Calls outside services. Any failure is an outage, whose message holds no key or query."""

import asyncio
import json

import httpx
from pydantic import BaseModel, ConfigDict, SecretStr, ValidationError
from pydantic.alias_generators import to_camel

from streams.core.failures import Outage, describe

_WHEN_FORBIDDEN = {
    "SearXNG": "; add json to search.formats in its settings.yml",
    "Google Vision": "; check google_vision_key, and that its project has the API enabled",
    "Google Fact Check Tools": "; check google_fact_check_key, and that its project has the API enabled",
}


class ApiModel(BaseModel):
    model_config = ConfigDict(frozen=True, alias_generator=to_camel, str_strip_whitespace=True)


def google_key(key: SecretStr) -> dict[str, str]:
    """As a header, since addresses end up in logs."""
    return {"X-Goog-Api-Key": key.get_secret_value()}


async def fetch(
    client: httpx.AsyncClient, service: str, request: httpx.Request, *, follow_redirects: bool = False
) -> bytes:
    try:
        response = await client.send(request, follow_redirects=follow_redirects)
    except httpx.HTTPError as error:
        raise Outage(service, f"no answer ({type(error).__name__})") from None
    if not response.is_success:
        advice = _WHEN_FORBIDDEN.get(service, "") if response.status_code in {400, 401, 403} else ""
        raise Outage(service, f"it answered {response.status_code} {response.reason_phrase}{advice}")
    return response.content


async def fetch_json[T: BaseModel](
    client: httpx.AsyncClient, service: str, request: httpx.Request, model: type[T]
) -> T:
    try:
        # httpx's own limit is on silence, which a server that drips bytes never reaches.
        async with asyncio.timeout(client.timeout.read):
            content = await fetch(client, service, request)
        # Unlike pydantic's parser, this one takes a snippet that ends in half an emoji.
        return model.model_validate(json.loads(content))
    except TimeoutError:
        raise Outage(service, "no answer (Timeout)") from None
    except ValidationError as error:
        raise Outage(service, f"its answer cannot be read: {describe(error)}") from None
    except ValueError, RecursionError:
        raise Outage(service, "its answer cannot be read: it is not JSON") from None
