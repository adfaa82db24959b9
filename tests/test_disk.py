"""A home on a real file system that is full or read-only, which only the command can see."""

import shutil
import subprocess

import pytest

from tests.stack import COMMAND

MOUNTS = {
    "No space left on device": 'mount -t tmpfs -o size=8k none "$0"',
    "Read-only file system": 'mount -t tmpfs -o ro none "$0"',
}


@pytest.mark.parametrize("cause", MOUNTS)
@pytest.mark.parametrize(
    "command", [["evidence", "add", "notes.txt"], ["publish", "starter"], ["up"]], ids=str
)
def test_a_command_names_the_folder_and_the_cause(home, tmp_path, command, cause):
    def run(*program):
        home.mkdir(exist_ok=True)
        script = f'{MOUNTS[cause]} && exec "$@"'
        isolated = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, home, *program]
        return subprocess.run(isolated, cwd=tmp_path, capture_output=True, text=True, timeout=300)

    if not shutil.which("unshare") or run("true").returncode:
        pytest.skip("needs mount namespaces")
    (tmp_path / "notes.txt").write_text("The bridge reopened to cars on Monday.")
    result = run(*COMMAND, *command)
    assert result.returncode == 2, result.stderr
    assert cause in result.stderr
    assert str(home) in result.stderr
