"""What sending sightings costs the screen worker and Triton, in CPU time for each post.

python -m benchmarks.trends.cost DATA [EVIDENCE ...]

Two screen workers share one Triton, and one of them has `trends_per_day = 0`. They take turns on the same
distinct posts with images. Triton remembers posts, so its time is counted for the first of the two.
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from itertools import batched
from pathlib import Path

import psutil

from benchmarks.datasets import distinct_posts
from benchmarks.screening import through_kafka
from tests.stack import COMMAND, local_settings, started

_ROUNDS, _POSTS = 5, 64


def cpu_seconds(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def main(data: Path, *evidence: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
        os.environ |= local_settings(Path(folder, "home"))
        for file in evidence:
            subprocess.run([*COMMAND, "evidence", "add", file], check=True, capture_output=True)
        up = running.enter_context(started(Path(folder, "up.log"), "up", "--services-only"))
        up.wait_for("is ready")
        workers = {}
        for name, own in {"off": {"FACTSTREAM_TRENDS_PER_DAY": "0"}, "on": {}}.items():
            settings = own | {"FACTSTREAM_TOPIC_PREFIX": name}
            worker = running.enter_context(started(Path(folder, name), "worker", "screen", settings=settings))
            worker.wait_for("working")
            workers[name] = [psutil.Process(worker.process.pid)]
        (server,) = up.descendants("tritonserver")
        triton, seconds = [server, *server.children(recursive=True)], dict.fromkeys([*workers, "triton"], 0.0)
        for number, posts in enumerate(batched(distinct_posts(data, (1 + _ROUNDS) * _POSTS), _POSTS)):
            for name, processes in workers.items():
                os.environ["FACTSTREAM_TOPIC_PREFIX"] = name
                parts = {name: processes} | ({"triton": triton} if name == "off" else {})
                before = {part: cpu_seconds(its) for part, its in parts.items()}
                asyncio.run(through_kafka(list(posts)))
                for part, its in parts.items() if number else ():  # The first round loads the models.
                    seconds[part] += cpu_seconds(its) - before[part]
    added = (seconds["on"] - seconds["off"]) / (seconds["off"] + seconds["triton"])
    figures = {f"{name}_ms": round(1000 * its / _ROUNDS / _POSTS, 1) for name, its in seconds.items()}
    print(json.dumps(figures | {"added": round(added, 3)}))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
