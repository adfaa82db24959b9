"""How many sightings a second one trends worker reads, and its memory, when the vectors are ready.

python -m benchmarks.trends.load [SIGHTINGS] [SHARE]

The vectors are random. SHARE of the sightings retell one of many claims, a few of them very often. The rest
are alone. A fifth have a picture too. They come as a backlog, from a transaction for each hundred.
Each quarter is reported by itself.
"""

import asyncio
import json
import sys
import time
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import batched

import numpy as np

from benchmarks.queue_worker import local_kafka, peak_megabytes
from streams.app.kafka import open_cluster
from streams.core.sighting import WORDS_WIDTH, Sighting
from streams.evidence.fact_checks import as_codes
from streams.kafka.records import write_output
from streams.kafka.transaction import commit, fencing_producer
from streams.settings import load_settings
from tests.stack import started

_CLAIMS = 50_000


def sightings(count: int, share: float) -> Iterator[Sighting]:
    chance = np.random.default_rng(0)
    claims = chance.standard_normal((_CLAIMS, WORDS_WIDTH), np.float32)
    for _ in range(count):
        vector = chance.standard_normal(WORDS_WIDTH, np.float32)
        if chance.random() < share:
            vector += 2 * claims[int(_CLAIMS ** chance.random()) - 1]
        yield Sighting(
            post=chance.bytes(16),
            author=chance.bytes(16),
            content_hash=chance.bytes(16).hex(),
            seen_at=(now := datetime.now(UTC)),
            screened_at=now,
            words=as_codes([vector / np.linalg.norm(vector)]).tobytes(),
            worthiness=0.8,
            pictures=[chance.bytes(32)] * (chance.random() < 0.2),
        )


async def send(sightings: Iterable[Sighting]) -> None:
    await (cluster := open_cluster(load_settings())).create_topics()
    async with fencing_producer(cluster, "benchmark") as producer:
        for some in batched(sightings, 100):
            await commit(cluster, producer, [write_output(each, cluster.topics) for each in some], "", {})


def main(count: int = 400_000, share: float = 0.3) -> None:
    with local_kafka() as folder:
        asyncio.run(send(sightings(count, share)))
        with started(folder / "trends.log", "worker", "trends") as worker:
            worker.wait_for("working")
            start, read = time.monotonic(), 0.0
            for quarter in range(1, 5):
                before = read
                while (read := worker.metric("factstream_sightings_total")) < count * quarter / 4:
                    time.sleep(1)
                seconds, start = time.monotonic() - start, time.monotonic()
                figures = {"read": read, "seconds": seconds, "per_second": (read - before) / seconds}
                figures["peak_mb"] = peak_megabytes(worker)
                figures["clusters"] = worker.metric("factstream_trend_clusters")
                figures["raised"] = worker.metric("factstream_trends_raised_total")
                print(json.dumps({name: round(value) for name, value in figures.items()}), flush=True)
            worker.process.kill()
        start = time.monotonic()
        with started(folder / "trends.log", "worker", "trends") as worker:
            worker.wait_for("working")
            print(
                json.dumps(
                    {"restart_seconds": round(time.monotonic() - start), "peak_mb": peak_megabytes(worker)}
                )
            )


if __name__ == "__main__":
    main(*(kind(value) for kind, value in zip((int, float), sys.argv[1:], strict=False)))
