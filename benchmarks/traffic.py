"""The screen from Kafka to Kafka on other mixes of posts, with fact-checks to match, and its latency.

python -m benchmarks.traffic DATA [EVIDENCE_FOLDER]

EVIDENCE_FOLDER, from a home that holds CheckThat!'s fact-checks, saves indexing them.
"""

import asyncio
import random
import shutil
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from benchmarks.datasets import distinct_posts, read
from benchmarks.screening import as_post, running_screen, through_kafka
from streams.app.kafka import open_cluster
from streams.core.post import Content
from streams.kafka.records import read_label
from streams.settings import load_settings
from streams.text.language import is_foreign
from tests.stack import COMMAND

POSTS, ARRIVALS, LONE = 192, 400, 10


def rate(contents: list[Content]) -> float:
    start = time.perf_counter()
    asyncio.run(through_kafka(contents))
    return len(contents) / (time.perf_counter() - start)


async def latencies(contents: list[Content], gaps: list[float]) -> list[float]:
    """Seconds from each post's record until a reader has its committed label."""
    cluster = open_cluster(load_settings())
    async with cluster.producer() as producer, cluster.consumer() as consumer:
        consumer.assign(partitions := await cluster.partitions(cluster.topics.labels))
        await consumer.seek_to_end(*partitions)

        async def send() -> None:
            start = time.monotonic()
            for content, due in zip(contents, np.cumsum(gaps), strict=True):
                await asyncio.sleep(start + due - time.monotonic())
                post = as_post(content)
                await producer.send(cluster.topics.posts, post.model_dump_json().encode(), post.id.encode())

        async def waited() -> float:
            event = read_label(await consumer.getone())
            return (datetime.now(UTC) - event.source.timestamp).total_seconds()

        sending = asyncio.create_task(send())
        seconds = [await waited() for _ in contents]
        await sending
    return seconds


def main(data: Path, evidence: Path | None = None) -> None:
    fresh, chance = iter(distinct_posts(data, 16 + 2 * POSTS + ARRIVALS + LONE + 16)), random.Random(0)

    def take(count: int) -> list[Content]:
        return [next(fresh) for _ in range(count)]

    train, test = (
        [tweet for tweet in read(data / "mediaeval2016" / split)[0] if not is_foreign(tweet.text, ["en"])]
        for split in ("train.jsonl", "test.jsonl")
    )
    with running_screen():
        rate(take(16))
        print(f"distinct posts with an image: {(peak := rate(take(POSTS))):.1f} a second")
        texts = [Content(text=tweet.text) for tweet in test[: 2 * POSTS]]
        print(f"tweets without their images: {rate(texts):.1f} a second")
        print(f"tweets, which repeat images and texts: {rate(train[: 2 * POSTS]):.1f} a second")

        waits = asyncio.run(
            latencies(take(ARRIVALS), [chance.expovariate(peak / 2) for _ in range(ARRIVALS)])
        )
        median, p99 = np.percentile(waits, [50, 99])
        print(f"random arrivals at {peak / 2:.1f} a second: median {median:.2f} s, p99 {p99:.2f} s")
        print(f"a lone post: median {np.median(asyncio.run(latencies(take(LONE), [0.5] * LONE))):.2f} s")

        if evidence:
            shutil.copytree(evidence, load_settings().home / "evidence", symlinks=True)
        else:
            subprocess.run([*COMMAND, "evidence", "add", data / "checkthat/factchecks.jsonl"], check=True)
        rate(take(16))
        matching = rate(take(POSTS))
        print(f"with the fact-checks: {matching:.1f} a second, {matching / peak:.0%} of the first rate")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
