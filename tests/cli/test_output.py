import os
import subprocess
import sys

from typer.main import get_group
from typer.testing import CliRunner

from streams.cli.main import app
from streams.cli.output import sanitized


def test_a_posts_text_cannot_steer_the_terminal():
    shown = sanitized("[red]a\x1b[2Jb\x9bc\u202ed")
    assert (shown.plain, shown.spans) == ("[red]a [2Jb c d", [])


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "streams", "--help"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in report.splitlines()}
    assert "typer" in imported
    assert imported.isdisjoint({"torch", "numpy", "aiokafka", "pydantic", "rich"})


def test_help_lists_every_command():
    lines = CliRunner().invoke(app, ["--help"]).stdout.splitlines()
    assert {line.split()[0] for line in lines if line.strip()} >= get_group(app).commands.keys()


def test_the_commands_of_the_stream_load_no_model_and_no_faust():
    script = """
import sys
import pytest
from streams.cli.main import app
from streams.core.failures import Refusal
for command in "queue", "status", "send -", "decide a fake", "replay", "explain a":
    with pytest.raises(Refusal, match="(?i)partitions"):
        app(command.split())
print(*sys.modules)
"""
    # Each makes its imports, and then stops at a setting that is wrong.
    wrong = os.environ | {"FACTSTREAM_PARTITIONS": "none"}
    imported = set(subprocess.check_output([sys.executable, "-c", script], env=wrong, text=True).split())
    assert "aiokafka" in imported
    assert imported.isdisjoint({"torch", "onnxruntime", "transformers", "sklearn", "faust"})
