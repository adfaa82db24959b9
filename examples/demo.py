"""Streams the example posts through real Kafka and Triton, shows their labels and the queue, and stops.

These are the commands that you would type, in a home that is thrown away afterwards.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

EXAMPLES = Path(os.path.relpath(Path(__file__).parent))


def main() -> int:
    with tempfile.TemporaryDirectory() as home:
        os.environ["FACTSTREAM_HOME"] = home
        if code := run(["evidence", "add", EXAMPLES / "evidence.jsonl"]):
            return code
        with start("up", stderr=subprocess.PIPE) as up:
            try:
                assert up.stderr
                for line in up.stderr:
                    print(line, end="", file=sys.stderr)
                    if "is ready" in line:
                        send = ["send", EXAMPLES / "posts.jsonl", "--wait"]
                        return run(send, ["queue", "--claims"], ["explain", "garlic-screenshot", "--words"])
                return up.wait()
            finally:
                up.terminate()
                up.communicate()


def run(*commands: Sequence[str | Path]) -> int:
    """Stops at the first that fails."""
    return next(filter(None, (start(*command).wait() for command in commands)), 0)


def start(*arguments: str | Path, stderr: int | None = None) -> subprocess.Popen[str]:
    print("\n$ factstream", *arguments, file=sys.stderr, flush=True)
    return subprocess.Popen([sys.executable, "-m", "streams", *arguments], stderr=stderr, text=True)


if __name__ == "__main__":
    sys.exit(main())
