"""A worker's `/metrics` and `/livez`. A thread serves them, so they answer when the event loop does not."""

import socket
import sys
import threading
from http.server import ThreadingHTTPServer
from typing import Any

from prometheus_client import MetricsHandler

from streams import metrics
from streams.core.failures import Refusal
from streams.core.liveness import stalled_seconds
from streams.settings import Settings

# Twice as long as a worker waits for Triton's answer.
_STUCK_SECONDS = 600
# A verdict takes up to ten calls, and may wait its turn.
_ENDPOINT_TIMEOUTS = 15


def serve_probes(settings: Settings, name: str) -> str:
    """Gives the address. A second worker on a machine finds the default port taken, and takes a free one."""
    limit = settings.stuck_seconds or _default_limit(settings, name)
    metrics.STALLED_SECONDS.set_function(stalled_seconds)
    metrics.STUCK.set_function(lambda: stalled_seconds() > limit)

    class Probes(MetricsHandler):
        def do_GET(self) -> None:
            if self.path.partition("?")[0] != "/livez":
                return super().do_GET()
            stalled = stalled_seconds()
            self.send_response(503 if stalled > limit else 200)
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            self.wfile.write(f"stuck for {stalled:.0f} s\n".encode() if stalled > limit else b"ok\n")
            return None

    setting = f"{name}_metrics_port"
    host, port = settings.metrics_host, getattr(settings, setting)
    for candidate in [port] if setting in settings.model_fields_set else [port, 0]:
        try:
            server = _server(host, candidate, Probes)
        except OSError as error:
            cause = error.strerror
        else:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            return f"http://{host}:{server.server_port}"
    raise Refusal(f"cannot serve metrics on {host} port {port} ({setting}): {cause}")


def _server(host: str, port: int, handler: type[MetricsHandler]) -> ThreadingHTTPServer:
    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

        def handle_error(self, request: Any, client_address: Any) -> None:
            if not isinstance(sys.exception(), ConnectionError):  # A scraper may hang up.
                super().handle_error(request, client_address)

    return Server((host, port), handler)


def _default_limit(settings: Settings, name: str) -> float:
    if name == "verify" and settings.endpoint_url:
        return max(_STUCK_SECONDS, _ENDPOINT_TIMEOUTS * settings.endpoint_timeout_seconds)
    return _STUCK_SECONDS
