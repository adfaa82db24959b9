"""How many label events a second one queue worker stores, in how much memory and disk, on each database.

python -m benchmarks.queue_worker [EVENTS]

PostgreSQL's programs must be on the PATH.
"""

import asyncio
import itertools
import json
import os
import sys
import tempfile
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import func, select

from benchmarks.label_events import label_events, produce
from streams.app.database import open_database
from streams.app.kafka import open_cluster
from streams.core.events import LabelEvent
from streams.database.tables import posts
from streams.queue.binding import unread_records
from streams.settings import load_settings
from tests.postgresql import postgresql
from tests.stack import Running, eventually, local_settings, started


@contextmanager
def local_kafka() -> Iterator[Path]:
    """Points this process, and those it starts, at a broker and a home of their own."""
    for name in [name for name in os.environ if name.startswith("FACTSTREAM_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as name:
        os.environ |= local_settings(Path(name, "home")) | {"FACTSTREAM_SERVE_MODEL": "worker"}
        with started(Path(name, "up.log"), "up", "--services-only") as up:
            up.wait_for("is ready")
            yield Path(name)


def wait_until_stored(worker: Running) -> None:
    """Until the database has every event, and the queue topic every change."""
    settings = load_settings()
    cluster, database = open_cluster(settings), open_database(settings)
    unpublished = select(func.count()).where(posts.c.changed_at.is_not(None))
    while asyncio.run(unread_records(cluster, database)):
        worker.wait_for("serving")
        time.sleep(1)
    eventually(
        lambda: not asyncio.run(database.read(lambda connection: connection.scalar(unpublished))), 3600
    )


def peak_megabytes(worker: Running) -> int:
    status = Path(f"/proc/{worker.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 // 10**6


def database_bytes() -> int:
    database = open_database(load_settings())
    sizes = {
        "sqlite": "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
        "postgresql": "SELECT pg_database_size(current_database())",
    }
    with database.transaction(writes=False) as connection:
        return connection.exec_driver_sql(sizes[connection.dialect.name]).scalar_one()


def measure(folder: Path, events: Iterable[LabelEvent], count: int) -> dict[str, int]:
    """The events wait as a backlog. The time includes the worker's start."""
    os.environ["FACTSTREAM_TOPIC_PREFIX"] = uuid.uuid4().hex
    asyncio.run(produce(open_cluster(load_settings()), itertools.islice(events, count)))
    empty, start = database_bytes(), time.monotonic()
    with started(folder / "queue.log", "worker", "queue") as worker:
        wait_until_stored(worker)
        rate, memory = round(count / (time.monotonic() - start)), peak_megabytes(worker)
    return {"per_second": rate, "peak_mb": memory, "bytes_each": (database_bytes() - empty) // count}


def main(count: int = 500_000) -> None:
    with local_kafka() as folder, postgresql() as server:
        for kind, traffic in itertools.product(["sqlite", "postgresql"], ["mixed", "low_risk"]):
            os.environ["FACTSTREAM_DATABASE_URL"] = server.new_database() if kind == "postgresql" else ""
            events, size = label_events(count, days=10), count
            if traffic == "low_risk":
                seen, size = set[str](), count // 5
                events = (
                    e
                    for e in events
                    if e.label == "low_risk" and not (e.post_id in seen or seen.add(e.post_id))
                )
            print(
                json.dumps({"database": kind, "traffic": traffic} | measure(folder, events, size)), flush=True
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
