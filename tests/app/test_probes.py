"""The server behind a worker's probes."""

import socket
import struct

from prometheus_client import MetricsHandler

from streams.app.probes import _server


def test_a_scraper_that_hangs_up_leaves_nothing_in_the_log(capsys):
    with _server("127.0.0.1", 0, MetricsHandler) as server:
        server.daemon_threads = False  # So that closing waits for the handler.
        with socket.create_connection(server.server_address) as scraper:
            scraper.sendall(b"GET /metrics HTTP/1.1\r\n")
            server.handle_request()
            scraper.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))  # A reset.
    assert capsys.readouterr().err == ""
