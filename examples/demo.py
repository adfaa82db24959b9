"""Streams the example posts through real Kafka and Triton, and shows their labels and the queue.

Then a rumour spreads that no fact-check covers. It is noticed, and decided once. Its next copy needs no one.

These are the commands that you would type, in a home that is thrown away afterwards.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

EXAMPLES = Path(os.path.relpath(Path(__file__).parent))
FACTSTREAM = [sys.executable, "-m", "streams"]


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
                        return show_known_claims() or show_a_new_rumour()
                return up.wait()
            finally:
                up.terminate()
                up.communicate()


def show_known_claims() -> int:
    send = ["send", EXAMPLES / "posts.jsonl", "--wait"]
    return run(send, ["queue", "--claims"], ["explain", "garlic-screenshot", "--words"])


def show_a_new_rumour() -> int:
    if code := run(["send", EXAMPLES / "rumour.jsonl"]):
        return code
    (claim,) = wait_for_trends(lambda trends: bool(trends))
    if code := run(["queue", "--claims"], ["decide", "--claim", claim, "fake"]):
        return code
    wait_for_trends(lambda trends: not trends)
    send = ["send", EXAMPLES / "rumour-again.jsonl", "--wait"]
    return run(send, ["explain", "water-again", "--words"], ["queue", "--claims"])


def wait_for_trends(condition: Callable[[list[str]], bool]) -> list[str]:
    """Gives the ids of the spreading claims in the queue, once they meet the condition."""
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        listed = subprocess.run(
            [*FACTSTREAM, "queue", "--claims"], capture_output=True, text=True, check=True
        )
        lines = map(json.loads, listed.stdout.splitlines())
        if condition(trends := [line["claim_id"] for line in lines if line["examples"]]):
            return trends
        time.sleep(1)
    sys.exit("The queue did not change within two minutes.")


def run(*commands: Sequence[str | Path]) -> int:
    """Stops at the first that fails."""
    return next(filter(None, (start(*command).wait() for command in commands)), 0)


def start(*arguments: str | Path, stderr: int | None = None) -> subprocess.Popen[str]:
    print("\n$ factstream", *arguments, file=sys.stderr, flush=True)
    return subprocess.Popen([*FACTSTREAM, *arguments], stderr=stderr, text=True)


if __name__ == "__main__":
    sys.exit(main())
