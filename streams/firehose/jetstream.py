"""A WebSocket to Bluesky's Jetstream. Version 1's cursor is a time, and version 2's a sequence number."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from datetime import UTC, datetime, timedelta

import aiohttp
from aiohttp import WSMsgType
from cachetools import FIFOCache
from yarl import URL

from streams.core.failures import BadRecord, Outage, Refusal
from streams.core.post import AccountDeletion
from streams.firehose.source import SERVICE, Cursor, Gap, Received, failure_of, name_of, now, read_url
from streams.http_calls import RetryAfter
from streams.intake.format import nested
from streams.intake.jetstream import JETSTREAM, POSTS, Commit, read_commit
from streams.intake.rows import Row, load_json

# Version 1's messages can come out of order, so it is asked for some that we may already have.
_OVERLAP_MICROSECONDS = 3_000_000
_REMEMBERED_MESSAGES = 100_000
_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
_TIMES = range(10**15, 10**16)
_UNREADABLE_OPTIONS = {"compress", "zstdDictionary", "requireHello"}


class Jetstream:
    format = JETSTREAM

    def __init__(self, url: str, silence_seconds: float) -> None:
        self.url, self._silence_seconds = _subscription(read_url(url, "ws", "wss")), silence_seconds
        self._name = name_of(self.url)
        self._retry_after = RetryAfter(SERVICE, longest_seconds=300)
        self._seen = FIFOCache[int, None](_REMEMBERED_MESSAGES)

    async def connect(self, after: Cursor | None) -> AsyncGenerator[Received | Gap]:
        """A gap shows in the first message's time. Version 1 has no other way to tell of one."""
        is_first, start = True, after
        # Some servers start far earlier than they are asked to. A cursor in the future must not hide all.
        earliest = min(after.microseconds, now().microseconds) - _OVERLAP_MICROSECONDS if after else 0
        async with aclosing(self._messages(after)) as messages:
            async for message in messages:
                event = load_json(message)
                if nested(event, "$type") == "error":
                    raise Outage(SERVICE, f"{self._name} ended the stream: {nested(event, 'error')}")
                if nested(event, "payload", "name") == "OutdatedCursor":
                    start = after or Cursor(int(self.url.query.get("cursor", 0)))
                if (cursor := _cursor_of(event)) and is_first:
                    is_first = False
                    if start and cursor.microseconds > start.microseconds:
                        yield Gap(start, cursor)
                if not self._is_repeat(message, cursor, after, earliest):
                    yield _received(cursor, message, event)

    def _is_repeat(self, message: bytes, cursor: Cursor | None, after: Cursor | None, earliest: int) -> bool:
        if cursor and cursor.sequence is not None:
            return cursor == after
        if cursor and cursor.microseconds < earliest:
            return True
        is_repeat = (key := hash(message)) in self._seen
        self._seen[key] = None
        return is_repeat

    async def _messages(self, after: Cursor | None) -> AsyncGenerator[bytes]:
        await self._retry_after.wait(at_most=5)
        try:
            async with aiohttp.ClientSession(trust_env=True) as session:
                async with asyncio.timeout(self._silence_seconds):
                    socket = await self._open(session, after)
                while True:
                    # The server's pings do not count: it sends them even if its own source has stopped.
                    async with asyncio.timeout(self._silence_seconds):
                        frame = await socket.receive()
                    if frame.type not in {WSMsgType.TEXT, WSMsgType.BINARY}:
                        raise Outage(SERVICE, f"{self._name} closed the connection")
                    yield frame.data
        except TimeoutError:
            raise Outage(SERVICE, f"{self._name} was silent for {self._silence_seconds:g} s") from None
        except aiohttp.ClientResponseError as error:
            self._retry_after.note(error.headers or {})
            raise failure_of(self._name, error.status, "check that this is a Jetstream's URL") from None
        except (aiohttp.ClientError, OSError) as error:
            raise Outage(SERVICE, f"{self._name}: {error}") from None

    async def _open(
        self, session: aiohttp.ClientSession, after: Cursor | None
    ) -> aiohttp.ClientWebSocketResponse[bool]:
        """Version 2 refuses a sequence number that is too old. Given a time, it sends what it still has."""

        async def open_at(**query: int) -> aiohttp.ClientWebSocketResponse[bool]:
            # A limit on size, or text that is not UTF-8, would end each connection at the same message.
            return await session.ws_connect(self.url.update_query(query), max_msg_size=0, decode_text=False)

        if not after:
            socket = await open_at()
            if "cursor" not in self.url.query:  # The connection may end before its first message.
                self.url = self.url.update_query(cursor=now().microseconds - _OVERLAP_MICROSECONDS)
            return socket
        if after.sequence is not None:
            try:
                return await open_at(cursor=after.sequence)
            except aiohttp.WSServerHandshakeError as error:
                if error.status != 400:
                    raise
        return await open_at(cursor=after.microseconds - _OVERLAP_MICROSECONDS)


def _subscription(url: URL) -> URL:
    """To posts alone, unless the URL says otherwise. Events of accounts pass that filter."""
    if options := _UNREADABLE_OPTIONS & url.query.keys():
        raise Refusal(f"leave {', '.join(sorted(options))} out of the URL")
    url = url.with_path("/subscribe", keep_query=True) if url.path == "/" else url
    option = "collections" if "/xrpc/" in url.path else "wantedCollections"
    return url if option in url.query else url.update_query({option: POSTS})


def _received(cursor: Cursor | None, message: bytes, event: Row | BadRecord) -> Received:
    match event if isinstance(event, BadRecord) else read_commit(event):
        case Commit() as commit:
            return Received(cursor, message, commit.post_id)
        case AccountDeletion(author=author):
            return Received(cursor, message, author)
        case BadRecord():
            return Received(cursor, message)
    return Received(cursor)


def _cursor_of(event: object) -> Cursor | None:
    """None for a notice, and for a damaged message."""
    time, sequence = nested(event, "time_us"), nested(event, "payload", "seq")
    if isinstance(sequence, int):
        with suppress(TypeError, ValueError):
            time = (datetime.fromisoformat(nested(event, "payload", "time")) - _EPOCH) // _MICROSECOND
    else:
        sequence = None
    return Cursor(time, sequence) if isinstance(time, int) and time in _TIMES else None
