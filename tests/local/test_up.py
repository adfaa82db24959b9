import asyncio
import socket
from ipaddress import ip_address

import psutil
import pytest

from streams.app.health import triton_health
from streams.settings import load_settings
from tests.stack import eventually, local_settings, started


@pytest.fixture
def ports(home, monkeypatch):
    for name, value in (variables := local_settings(home)).items():
        monkeypatch.setenv(name, value)
    return variables


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_servers_listen_on_loopback_only(up):
    listening = [c for p in up.descendants() for c in p.net_connections() if c.status == psutil.CONN_LISTEN]
    addresses = [ip_address(connection.laddr.ip) for connection in listening]
    assert len(addresses) >= 4
    assert all((getattr(address, "ipv4_mapped", None) or address).is_loopback for address in addresses)


@pytest.mark.parametrize("setting", ["KAFKA_SERVERS", "TRITON_URL", "TRITON_METRICS_PORT"])
def test_a_port_that_is_taken_is_named(ports, factstream, setting):
    port = int(ports[f"FACTSTREAM_{setting}"].split(":")[-1])
    with socket.create_server(("127.0.0.1", port)):
        refusal = factstream("up", code=2).stderr
    assert f"port {port}" in refusal
    assert f"FACTSTREAM_{setting}" in refusal


def test_without_triton_the_worker_serves_the_model_and_stopping_leaves_no_process(
    ports, factstream, write_posts, tmp_path, monkeypatch
):
    monkeypatch.setenv("FACTSTREAM_SERVE_MODEL", "worker")
    with started(tmp_path / "up.log", "up") as up:
        up.wait_for("is ready")
        children = up.descendants()
        events = factstream("send", write_posts([{"id": "a", "text": "Good morning"}]), "--wait").rows
    assert "the screen worker serves the model" in up.log.read_text()
    assert 0 < events[0]["risk"] < 1
    assert len(children) == 5, "Kafka, and the screen, verify, queue and trends workers"
    assert up.process.returncode == 0
    assert all(map(is_gone, children))


def test_even_sigkill_leaves_no_process(ports, tmp_path):
    with started(tmp_path / "up.log", "up", "--services-only") as up:
        up.wait_for("is ready")
        children = up.descendants()
        up.process.kill()
    assert len(children) == 4, "Kafka, Triton, its Python backend and the model process"
    eventually(lambda: all(map(is_gone, children)), 60)


def test_status_says_what_is_away(ports, factstream):
    assert [(part["part"], part["ok"]) for part in factstream("status", code=1).rows] == [
        ("kafka", False),
        ("triton", False),
    ]


def test_triton_starts_another_model_process_by_itself(up):
    (backend,) = up.descendants("triton_python")
    (model,) = backend.children()
    model.kill()
    eventually(lambda: asyncio.run(triton_health(load_settings())).ok)
    assert [child.pid != model.pid for child in backend.children()] == [True]


def test_triton_is_restarted_when_its_python_backend_dies(up):
    (model,) = up.descendants("triton_python")
    model.kill()
    eventually(lambda: [new for new in up.descendants("triton_python") if new.pid != model.pid])
    eventually(lambda: asyncio.run(triton_health(load_settings())).ok)


def test_a_second_up_in_one_home_is_refused(servers, up, factstream, monkeypatch):
    monkeypatch.setenv("FACTSTREAM_HOME", servers[1]["FACTSTREAM_HOME"])
    assert "already running" in factstream("up", code=2).stderr
