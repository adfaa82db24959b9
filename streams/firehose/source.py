"""What a follower needs of a firehose."""

import time
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from yarl import URL

from streams.core.failures import Outage, Refusal
from streams.core.fields import digest
from streams.intake.format import InputFormat

SERVICE = "the firehose"


class Cursor(NamedTuple):
    microseconds: int
    """When the source had the message, since 1970."""
    sequence: int | None = None


def now() -> Cursor:
    return Cursor(time.time_ns() // 1000)


class Received(NamedTuple):
    cursor: Cursor | None
    message: bytes | None = None
    """None if it concerns no post, so that only the cursor moves."""
    key: str | None = None
    """The id of the post, or of the deleted account."""


@dataclass(frozen=True)
class Gap:
    """What the source had between these two was not sent, and cannot be asked for."""

    start: Cursor
    end: Cursor


class Rejection(Exception):
    """The source will not serve this request. The message says what to change."""


class Firehose(Protocol):
    url: URL
    format: InputFormat

    def connect(self, after: Cursor | None) -> AsyncGenerator[Received | Gap]:
        """One connection's messages. It ends with an `Outage` or a `Rejection`."""


def read_url(text: str, plain: str, secure: str) -> URL:
    """With one of these two schemes. A service's docs may write it for HTTP or for WebSocket."""
    schemes = {"http": plain, "ws": plain, "https": secure, "wss": secure}
    try:
        url = URL(text.strip())
        (url.host or "").encode("idna")
    except ValueError as error:
        raise Refusal(f"the URL is not valid: {error}") from None
    if url.scheme not in schemes or not url.host:
        raise Refusal(f"the URL must start with {secure}:// or {plain}://, and name a host")
    return url.with_scheme(schemes[url.scheme])


def name_of(url: URL) -> str:
    """For messages. A query may hold a secret, or the ids of accounts."""
    return f"{url.host_port_subcomponent}{url.path}"


def id_of(url: URL) -> str:
    """What its cursor is stored under."""
    return digest(name_of(url), url.without_query_params("cursor").query_string)


def failure_of(name: str, status: int, advice: str) -> Outage | Rejection:
    if status >= 500 or status in {408, 429}:
        return Outage(SERVICE, f"{name} answered {status}")
    return Rejection(f"{name} answered {status}; {advice}")
