"""A chat endpoint that plays the language model, and misbehaves when told to."""

import json
import threading
import time
import zlib
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.faults.posts import SLOW

TIMEOUT_SECONDS = 8
# The calls of a verdict then take longer than a worker's poll interval.
_SLOW_CALL_SECONDS = 4.5


class Endpoint(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.trouble = None
        self.troubled = 0
        """How many calls have met trouble."""
        self.garbled = []
        """The questions to which a sound completion gave a senseless answer."""
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        with suppress(ConnectionError, json.JSONDecodeError):  # The caller was killed.
            self._answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    def _answer(self, request):
        asked, trouble = request["messages"][1]["content"], self.server.trouble
        self.server.troubled += bool(trouble)
        match trouble:
            case "429" | "500":
                self._send(int(trouble), '{"error": {"message": "not now"}}')
            case "a web page":
                self._send(200, "<html>Down for maintenance</html>")
            case "nonsense":
                self.server.garbled.append(asked)
                self._complete("As a language model, {{{")
            case "nothing":
                time.sleep(TIMEOUT_SECONDS + 1)
            case None:
                time.sleep(_SLOW_CALL_SECONDS if SLOW in asked else 0)
                step = request["response_format"]["json_schema"]["name"]
                self._complete(json.dumps(_reply(step, json.loads(asked)) if asked != "{}" else {}))

    def _complete(self, content):
        self._send(200, json.dumps({"choices": [{"message": {"content": content}, "finish_reason": "stop"}]}))

    def _send(self, status, body):
        self.send_response(status)
        if status == 429:
            self.send_header("Retry-After", "1")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def _reply(step, data):
    luck = zlib.crc32(data.get("claim", "").encode())
    verdict = {"verdict": ["refuted", "refuted", "supported", "unverified"][luck % 4], "explanation": "So."}
    match step:
        case "WrittenClaim":
            return {"image_context": "", "claim": data["post"]}
        case "Stances":
            return {"stances": ["does_not_assert"] * len(data["reviewed_claims"])}
        case "Questions":
            return {"questions": [{"question": "What cures the flu?", "about_image": False}]}
        case "Round":
            answer = {"question": 1, "quote": data["passages"][0]["text"], "answer": "Not that.", "merit": 5}
            return {"answers": [answer], "enough": True, "next_questions": []}
        case "Veracity":
            return {"reasoning": "It says so.", "conflicting": False} | verdict
        case "Verification":
            return {"checks": []} | verdict
