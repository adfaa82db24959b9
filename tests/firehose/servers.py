"""A Jetstream and a Mastodon server on loopback, after their docs and source. A benchmark uses them too."""

import asyncio
import bisect
import json
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from operator import attrgetter
from typing import NamedTuple

from aiohttp import web

from tests.intake.platforms import DID, commit

VERSION_2 = "/xrpc/network.bsky.jetstream.subscribeEvents"
TOKEN = "a-secret-token"


class _Server:
    """It serves from a thread. `status` refuses new connections, and `is_silent` mutes the open ones."""

    def __init__(self):
        self.requests, self.status, self.is_silent = [], None, False
        self._transports, self._loop = [], asyncio.new_event_loop()

    def __enter__(self):
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self.address = f"127.0.0.1:{self._call(self._listen())}"
        return self

    def __exit__(self, *_):
        self.drop()
        self._call(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)

    def drop(self):
        async def abort():
            while self._transports:
                self._transports.pop().abort()

        self._call(abort())

    def _call(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _listen(self):
        self._runner = web.ServerRunner(web.Server(self._handle, handler_cancellation=True))
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        return self._runner.addresses[0][1]

    async def _handle(self, request):
        self._transports.append(request.transport)
        if self.status:
            self.requests.append(request)
            return web.Response(status=self.status, headers={"Location": "https://streaming.example/public"})
        with suppress(ConnectionError):
            return await self._serve(request)
        return web.Response()

    async def _from(self, index, log, request):
        self.requests.append(request)
        while True:
            if index < len(log) and not self.is_silent:
                yield log[index]
                index += 1
            else:
                await asyncio.sleep(0.01)


class _Event(NamedTuple):
    sequence: int
    microseconds: int
    frame: bytes


class JetstreamServer(_Server):
    """It can replay the events from `floor` on. A second of its clock has a hundred events."""

    def __init__(self, version):
        super().__init__()
        self.version, self.floor, self._events = version, 0, []
        self.start = time.time_ns() // 1000 - 3600 * 10**6

    @property
    def url(self):
        return f"ws://{self.address}{VERSION_2 if self.version == 2 else ''}"

    def post(self, key, record=None, *, late=0, **options):
        """Gives its id. In version 1 it may come `late` microseconds after later events."""
        event = commit(record or {"text": f"Post {key}"}, version=self.version, **options)
        event.get("commit", event.get("payload"))["rkey"] = str(key)
        self.add(event, late)
        return f"at://{DID}/app.bsky.feed.post/{key}"

    def add(self, event, late=0):
        sequence = len(self._events)
        microseconds = self.start + 10_000 * sequence - late
        if not isinstance(event, bytes):
            if self.version == 1:
                event["time_us"] = microseconds
            else:
                moment = datetime.fromtimestamp(microseconds / 1e6, UTC)
                event["payload"] |= {"seq": sequence, "time": f"{moment:%FT%T.%fZ}"}
            event = json.dumps(event).encode()
        self._events.append(_Event(sequence, microseconds, event))

    def forget(self):
        self.floor = len(self._events)

    async def _serve(self, request):
        cursor, is_second = request.query.get("cursor"), self.version == 2
        if request.path != (VERSION_2 if is_second else "/subscribe"):
            self.requests.append(request)
            return web.Response(status=404)
        if is_second and "wantedCollections" in request.query:
            return web.json_response({"error": "InvalidRequest"}, status=400)
        index = len(self._events) if cursor is None else int(cursor)
        if index >= 10**15:
            index = bisect.bisect_left(self._events, index, key=attrgetter("microseconds"))
        elif is_second and index < self.floor:
            return web.json_response({"error": "CursorTooOld"}, status=400)
        await (socket := web.WebSocketResponse()).prepare(request)
        if is_second and index < self.floor:
            notice = {"$type": "network.bsky.jetstream.subscribeEvents#info", "name": "OutdatedCursor"}
            await socket.send_json({"$type": "message", "payload": notice})
        async for event in self._from(max(index, self.floor), self._events, request):
            await socket.send_frame(event.frame, web.WSMsgType.TEXT)
        return socket


class MastodonServer(_Server):
    def __init__(self):
        super().__init__()
        self._lines = []

    @property
    def url(self):
        return f"http://{self.address}"

    def add(self, name, payload):
        data = payload if isinstance(payload, str) else json.dumps(payload, ensure_ascii=False)
        self._lines.append(f"event: {name}\ndata: {data}\n\n".encode())

    def heartbeat(self):
        self._lines.append(b":thump\n")

    async def _serve(self, request):
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return web.json_response({"error": "Missing access token"}, status=401)
        await (response := web.StreamResponse(headers={"Content-Type": "text/event-stream"})).prepare(request)
        await response.write(b":)\n")
        async for lines in self._from(len(self._lines), self._lines, request):
            await response.write(lines)
        return response
