"""What someone gets who installs the package. benchmarks/install.py runs real installations."""

import shlex
import zipfile
from importlib.metadata import version

import pytest
import typer
from hatchling.builders.wheel import WheelBuilder

from streams.cli.main import app
from tests.deploy.tools import ROOT


def commands(group, path=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*path, name))
        else:
            yield pytest.param((*path, name), command, id=" ".join((*path, name)))


def test_the_wheel_holds_every_file_of_the_package_and_tritons_models(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    needed = {
        f"{inside}{path.relative_to(ROOT)}"
        for folder, inside in {"streams": "", "model_repository": "streams/"}.items()
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert "streams/fndclip/starter/head.safetensors" in needed
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == needed


@pytest.mark.parametrize(("path", "command"), list(commands(typer.main.get_command(app))))
def test_each_commands_help_has_an_example_that_it_accepts(path, command):
    words = shlex.split(command.help.partition("Example:")[2].strip().partition("\n")[0])
    assert words[: len(path) + 1] == ["factstream", *path]
    _, left_over, _ = command.make_parser(typer.Context(command)).parse_args(words[len(path) + 1 :])
    assert not left_over


def test_version(factstream):
    assert factstream("--version").stdout == f"factstream {version('factstream')}\n"


@pytest.mark.parametrize(("typed", "offered"), [("evidence sy", "sync"), ("worker scr", "screen")])
def test_the_shell_completes_commands_and_their_choices(typed, offered, monkeypatch, capsys):
    monkeypatch.setenv("_FACTSTREAM_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", f"factstream {typed}")
    monkeypatch.setenv("COMP_CWORD", "2")
    with pytest.raises(SystemExit):
        app([], prog_name="factstream")
    assert capsys.readouterr().out.split() == [offered]
