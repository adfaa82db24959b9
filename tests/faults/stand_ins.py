"""An image host, a webhook and Ozone, on loopback. Each misbehaves when told to."""

import json
import threading
import time
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

_IMAGES = Path(__file__).parents[2] / "examples/images"
UNWANTED = "unwanted"


class StandIn(ThreadingHTTPServer):
    """`trouble` is a status, or "nothing", "a hang-up", or "too late": a hang-up once the work is done."""

    request_queue_size = 256
    silent_seconds = 25

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.address}"
        self.trouble = None
        self.troubled = 0
        """How many requests have met trouble."""
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def trouble_for(self, body):
        return self.trouble

    def handle_error(self, request, client_address):
        with suppress(ConnectionError):  # The caller was killed.
            raise


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(size := int(self.headers.get("Content-Length", 0)))
        trouble = self.server.trouble_for(body) if len(body) == size else "a hang-up"
        self.server.troubled += bool(trouble)
        if trouble == "nothing":
            time.sleep(self.server.silent_seconds)
        if trouble == "too late":
            self.server.answer(self, body)
        if trouble in {"nothing", "a hang-up", "too late"}:
            self.close_connection = True
            return
        status, content = (int(trouble), b"{}") if str(trouble).isdigit() else self.server.answer(self, body)
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        if status == 429:
            self.send_header("Retry-After", "1")
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST

    def log_message(self, *_):
        pass


class ImageHost(StandIn):
    def answer(self, request, body):
        return 200, (_IMAGES / request.path.partition("?")[0].lstrip("/")).read_bytes()


class Webhook(StandIn):
    """It drops a repeat by its id, and knows no post that is `UNWANTED`."""

    def __init__(self):
        super().__init__()
        self.ids, self.items = set(), {}

    def answer(self, request, body):
        change = json.loads(body)
        if UNWANTED in (post := change["data"]["post_id"]):
            return 404, b""
        with self.lock:
            if request.headers["webhook-id"] not in self.ids:
                self.ids.add(request.headers["webhook-id"])
                self.items.pop(post, None)
                if change["type"] == "queue.item.added":
                    self.items[post] = change["data"]["event_id"]
        return 200, b""


class Ozone(StandIn):
    """`reported` holds the posts whose last event is a report."""

    def __init__(self):
        super().__init__()
        self.ids, self.reported, self.reports = set(), set(), Counter()

    def answer(self, request, body):
        event = json.loads(body)
        kind, post = event["event"]["$type"], event["subject"]["uri"]
        with self.lock:
            if (key := (kind, post, event["externalId"])) in self.ids:
                return 400, b'{"error": "DuplicateExternalId"}'
            self.ids.add(key)
            self.reported.discard(post)
            if kind.endswith("#modEventReport"):
                self.reported.add(post)
                self.reports[post] += 1
        return 200, b"{}"
