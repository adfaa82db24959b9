"""Only test_distill.py pays for a real model. The others use its architecture and tokenizer, shrunk."""

import json

import pytest
import torch
import typer
from transformers import AutoConfig, AutoModelForCausalLM
from typer.testing import CliRunner

from streams.cli.distill import distill as command
from streams.mmidr.chat_model import load_tokenizer
from tests.mmidr.labelled_posts import SMALLEST
from tests.ragar.conftest import configure, escalation, verify

__all__ = ["configure", "escalation", "verify"]


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a model with random weights."""
    folder = tmp_path_factory.mktemp("models") / "tiny"
    shape = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 2, "head_dim": 32}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 2}
    torch.manual_seed(0)
    config = AutoConfig.from_pretrained(SMALLEST, **shape, **heads, initializer_range=0.2)
    AutoModelForCausalLM.from_config(config, dtype="float32").save_pretrained(folder)
    load_tokenizer(SMALLEST).save_pretrained(folder)
    return folder


@pytest.fixture
def distill(configure, tiny, tmp_path):
    """Runs the command in this process. The result's `figures` are what it printed."""
    configure(teacher=tiny, student_base=tiny, writer_threads=1)
    app = typer.Typer()  # The real one would leave this process logging to the runner's closed stream.
    app.command()(command)

    def run(posts, *options, code=0):
        arguments = [posts, "--out", tmp_path / "student", "--epochs", 1, *options]
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        result.figures = json.loads(result.stdout)
        return result

    return run
