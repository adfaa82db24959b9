"""How many label events a second the queue worker keeps up with, and how fast it rebuilds its state.

python -m benchmarks.queue_view [EVENTS]
"""

import asyncio
import json
import math
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.audit import label_events, produce
from streams.app.kafka import open_cluster
from streams.queue.records import stored_queue, view_is_current
from streams.settings import load_settings
from tests.stack import local_settings, started


def measure(folder: Path, count: int) -> dict[str, float]:
    settings = load_settings()
    cluster = open_cluster(settings)

    def seconds_until_current(since: float) -> float:
        while not asyncio.run(view_is_current(cluster, math.inf)):
            time.sleep(0.1)
        return time.monotonic() - since

    with started(folder / "live.log", "worker", "queue") as worker:
        worker.wait_for("up to date")
        start = time.monotonic()
        asyncio.run(produce(cluster, label_events(count, days=10)))
        live = seconds_until_current(start)
        memory = psutil.Process(worker.process.pid).memory_info().rss
    queue = asyncio.run(stored_queue(cluster))
    disk = sum(path.stat().st_size for path in (settings.home / "queue").rglob("*.sqlite3"))

    shutil.rmtree(settings.home / "queue")
    start = time.monotonic()
    with started(folder / "rebuild.log", "worker", "queue") as worker:
        worker.wait_for("up to date", seconds=3600)
        rebuild = time.monotonic() - start
    assert asyncio.run(stored_queue(cluster)) == queue
    return {
        "events": count,
        "items": len(queue),
        "live_per_second": round(count / live),
        "rebuild_per_second": round(count / rebuild),
        "memory_mb": round(memory / 1e6),
        "disk_bytes_per_event": round(disk / count),
    }


def main(count: int = 1_000_000) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ |= local_settings(folder / "home") | {"FACTSTREAM_SERVE_MODEL": "worker"}
        with started(folder / "up.log", "up", "--services-only") as up:
            up.wait_for("is ready")
            print(json.dumps(measure(folder, count)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
