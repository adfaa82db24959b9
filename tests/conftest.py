import asyncio
import gc
import io
import json
import os
import shutil
import subprocess
import uuid
from pathlib import Path

import psutil
import pytest
from hypothesis import settings
from PIL import Image

from streams.app.database import open_database
from streams.app.kafka import open_cluster
from streams.core.memory import release_free_memory
from streams.int8 import text_model
from streams.settings import load_settings
from tests.kafka.stream import Stream
from tests.postgresql import postgresql
from tests.queue.stored import Stored
from tests.stack import COMMAND, local_settings, started

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# The developer's own settings must not reach a test.
for name in [name for name in os.environ if name.startswith("FACTSTREAM_")]:
    del os.environ[name]
os.environ["FACTSTREAM_CONFIG"] = os.devnull


def pytest_collection_modifyitems(items):
    """The longest files start first, or one would still be running alone at the end."""
    longest = [
        "test_faults",
        "test_distill",
        "test_worker",
        "test_end_to_end",
        "test_training",
        "test_running",
    ]
    items.sort(key=lambda item: longest.index(item.path.stem) if item.path.stem in longest else len(longest))


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parent.parent / "examples"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test has an empty home."""
    monkeypatch.setenv("FACTSTREAM_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def factstream():
    """Runs the command as a user would. The result's `rows` are its JSON Lines."""

    def run(*arguments, code=0, stdin=None):
        command = [*COMMAND, *map(str, arguments)]
        result = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=900)
        assert result.returncode == code, result.stderr
        result.rows = [json.loads(line) for line in result.stdout.split("\n") if line.startswith("{")]
        return result

    return run


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    """Real Kafka and Triton, for the whole run."""
    folder = tmp_path_factory.mktemp("servers")
    variables = local_settings(folder / "home")
    with started(folder / "up.log", "up", "--services-only", settings=variables) as up:
        up.wait_for("is ready")
        yield up, variables


@pytest.fixture
def up(servers, home, monkeypatch):
    """Points the test at the servers, with topics and groups of its own."""
    running, variables = servers
    for name, value in variables.items():
        if name != "FACTSTREAM_HOME":
            monkeypatch.setenv(name, value)
    monkeypatch.setenv("FACTSTREAM_TOPIC_PREFIX", uuid.uuid4().hex)
    monkeypatch.setenv("FACTSTREAM_PARTITIONS", "2")
    return running


@pytest.fixture
def cluster(up):
    return open_cluster(load_settings())


@pytest.fixture
def stream(cluster):
    asyncio.run(cluster.create_topics())
    return Stream(cluster)


@pytest.fixture(scope="session")
def postgresql_server():
    if not shutil.which("postgres"):
        pytest.skip("needs PostgreSQL, which .ci/run installs")
    with postgresql("fsync=off") as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, home, monkeypatch):
    """Runs the test on each kind. Name it after `up` or `cluster`, which choose the SQLite file's name."""
    if request.param == "postgresql":
        monkeypatch.setenv(
            "FACTSTREAM_DATABASE_URL", request.getfixturevalue("postgresql_server").new_database()
        )
    return open_database(load_settings())


@pytest.fixture
def stored(database):
    return Stored(database)


@pytest.fixture(scope="session")
def picture():
    """Makes the bytes of a plain image."""

    def make(colour="red", size=(64, 48), kind="PNG", mode="RGB", **options):
        data = io.BytesIO()
        Image.new(mode, size, colour).save(data, kind, **options)
        return data.getvalue()

    return make


@pytest.fixture
def write_posts(tmp_path):
    def write(posts, name="posts.jsonl"):
        (tmp_path / name).write_text("".join(f"{json.dumps(post)}\n" for post in posts))
        return tmp_path / name

    return write


@pytest.fixture(autouse=True, scope="module")
def unloaded_models():
    """Each file may load other models, and processes that keep them all can run out of memory."""
    yield
    if psutil.Process().memory_info().rss > 3e9:
        text_model._load.cache_clear()
        gc.collect()
        release_free_memory()
