import asyncio
from contextlib import ExitStack

import pytest
from aiokafka.admin import NewTopic
from pytest_httpserver import HTTPServer

from tests.connection.secured_servers import (
    MARK,
    WORKERS,
    cluster_of,
    documented_acls,
    printed,
    secured_servers,
    variables,
)
from tests.stack import started


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    with secured_servers(tmp_path_factory.mktemp("company")) as secured:
        yield secured


@pytest.fixture(scope="module")
def prepared(secured):
    """What the people who run Kafka do, from the manual."""

    async def prepare():
        wanted = [
            NewTopic(row["topic"], 1, 1, None, row["config"] | {"compression.type": "zstd"})
            for row in printed("topics")
        ]
        async with cluster_of(secured.anonymous()).admin() as admin:
            await admin.create_topics(wanted)
        for role in [*WORKERS, "follow", "commands", "retry"]:
            await secured.grant(role, [acl for acl, roles in documented_acls().items() if role in roles])

    asyncio.run(prepare())


@pytest.fixture(scope="module")
def server():
    """The language model and the receiver."""
    with HTTPServer("127.0.0.1") as server:
        yield server


@pytest.fixture(scope="module")
def workers(secured, prepared, server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("workers")
    common = secured.triton() | {
        "home": folder / "home",
        "captions": False,
        "endpoint_url": server.url_for("/v1").replace("//", f"//user:{MARK}@"),
        "endpoint_model": "stand-in",
        "endpoint_key": f"{MARK}-key",
        "deliver": "all",
        "webhook_url": server.url_for("/hook").replace("//", f"//user:{MARK}@"),
        "webhook_secret": f"whsec_{MARK * 8}",
        **{f"{name}_metrics_port": 0 for name in WORKERS},
    }
    server.expect_request("/v1/chat/completions").respond_with_json(
        {"choices": [{"finish_reason": "stop", "message": {"content": f"nonsense about {MARK}-key"}}]}
    )
    server.expect_request("/hook").respond_with_data("")
    with ExitStack() as stack:
        running = {}
        for name in WORKERS:
            settings = variables(
                common | (secured.certificate() if name == "deliver" else secured.login(name))
            )
            running[name] = stack.enter_context(started(folder / name, "worker", name, settings=settings))
        yield running


@pytest.fixture
def use(monkeypatch):
    def set_variables(settings):
        for name, value in variables(settings).items():
            monkeypatch.setenv(name, value)

    return set_variables
