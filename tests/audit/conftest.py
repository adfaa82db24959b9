import gc
import json

import pytest
import typer
from typer.testing import CliRunner

from streams.cli.main import PANELS
from tests.stack import started


@pytest.fixture
def queue_worker(stream, tmp_path):
    """The commands wait for it by themselves."""
    with started(tmp_path / "queue.log", "worker", "queue") as worker:
        worker.wait_for("up to date")
        yield worker


@pytest.fixture
def command():
    """Runs a command in this process, which saves starting one. The result's `rows` are its JSON Lines."""
    app = typer.Typer()
    for each in (each for panel in ("Moderation", "Audits") for each in PANELS[panel]):
        app.command()(each)

    def run(*arguments, code=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        result.rows = [json.loads(line) for line in result.stdout.split("\n") if line.startswith("{")]
        return result

    thresholds = gc.get_threshold()
    yield run
    gc.set_threshold(*thresholds)
