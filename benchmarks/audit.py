"""Times the commands that ask the database, on PostgreSQL, at a tenth of so many events and at all of them.

python -m benchmarks.audit [EVENTS]

The events go through Kafka and a queue worker. PostgreSQL's programs must be on the PATH.
"""

import asyncio
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.label_events import MODELS, author_of, label_events, post_id, produce
from benchmarks.queue_worker import database_bytes, local_kafka, peak_megabytes, wait_until_stored
from streams.app.database import open_database
from streams.app.kafka import open_cluster
from streams.queue.listing import queue_length
from streams.settings import load_settings
from tests.postgresql import postgresql
from tests.stack import COMMAND, started

ROUNDS = 5


def timed(name: str, *rounds: list[str]) -> float:
    """Prints the median and the longest time of the whole command, whose output is thrown away."""
    seconds = []
    for arguments in rounds:
        start = time.perf_counter()
        subprocess.run([*COMMAND, *arguments], stdout=subprocess.DEVNULL, check=True)
        seconds.append(time.perf_counter() - start)
    print(f"| `{name}` | {statistics.median(seconds):.2f} | {max(seconds):.2f} |", flush=True)
    return statistics.median(seconds)


def rows(*arguments: str) -> list[dict]:
    return [json.loads(line) for line in subprocess.check_output([*COMMAND, *arguments]).splitlines()]


def measure(folder: Path, first: int) -> None:
    claims = rows("queue", "--claims", "--limit", "500")
    queued = [claim["post_id"] for claim in claims[:: len(claims) // ROUNDS]][:ROUNDS]
    print(f"the largest claim has {max(claim['copies'] for claim in claims):,} items")
    print("| command | median | longest |")
    timed("explain, not in the queue", *(["explain", post_id(first)] for _ in range(ROUNDS)))
    timed("explain, in the queue", *(["explain", id] for id in queued))
    timed("queue --limit 20", *[["queue", "--limit", "20"]] * ROUNDS)
    timed("queue --claims --limit 20", *[["queue", "--claims", "--limit", "20"]] * ROUNDS)
    timed("decide", *(["decide", id, "fake"] for id in queued))
    timed("decide --claim", *(["decide", "--claim", claim["claim_id"], "fake"] for claim in claims[-ROUNDS:]))
    timed("explain --author", *(["explain", "--author", author_of(first + n)] for n in range(ROUNDS)))
    timed("erase --post", *(["erase", "--post", id] for id in queued))
    timed("erase --author", *(["erase", "--author", author_of(first + n)] for n in range(ROUNDS)))
    timed(
        "report --since 30d --html",
        *[["report", "--since", "30d", "--html", str(folder / "report.html")]] * ROUNDS,
    )
    timed("report --since 30d --sample 100", *[["report", "--since", "30d", "--sample", "100"]] * ROUNDS)
    timed("queue", ["queue"])


def measure_replay(count: int) -> None:
    for options in [], ["--label", "refuted", "--model", MODELS[1]], ["--format", "csv"]:
        seconds = timed(" ".join(["replay", *options]), ["replay", *options])
        print(f"{count / seconds:,.0f} events a second", flush=True)


def main(count: int = 10_000_000) -> None:
    with local_kafka() as folder, postgresql() as server:
        os.environ["FACTSTREAM_DATABASE_URL"] = server.new_database()
        settings = load_settings()
        with started(folder / "queue.log", "worker", "queue") as worker:
            worker.wait_for("up to date")
            for first, last in (0, count // 10), (count // 10, count):
                start = time.monotonic()
                asyncio.run(produce(open_cluster(settings), label_events(last - first, 27, first)))
                wait_until_stored(worker)
                rate = (last - first) / (time.monotonic() - start)
                items = asyncio.run(open_database(settings).read(queue_length))
                print(f"{last:,} events, {items:,} items, {database_bytes() / 1e9:.2f} GB")
                print(f"stored as they were written: {rate:,.0f} a second, {peak_megabytes(worker)} MB")
                measure(folder, first)
                if not first:
                    measure_replay(last)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
