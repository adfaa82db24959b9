"""The Kafka loop alone, with transactions and a stage that does no work: its speed, and its memory.

python -m benchmarks.loop [--posts 300000] [--bytes 200] [--partitions 4] [--batch 16] [--window 2]
                          [--away 0]

The posts wait as a backlog. With `--away`, the stage's service is away for the first so many seconds. It runs
a broker of its own, and needs Linux.
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import tempfile
import time
from functools import partial
from pathlib import Path

import psutil

from streams import metrics
from streams.app.kafka import open_cluster
from streams.app.logs import configure_logs
from streams.cli.main import raise_gc_threshold
from streams.core.events import LabelEvent
from streams.core.failures import Outage
from streams.kafka.loop.processor import Processor
from streams.kafka.loop.worker import run_worker
from streams.kafka.records import read_post
from streams.local.kafka import kafka_service
from streams.local.stack import running
from streams.settings import Settings
from streams.stages.retry import retry_on_outage
from tests.stack import free_ports


async def fill(settings: Settings, posts: int, size: int) -> None:
    cluster = open_cluster(settings)
    await retry_on_outage(cluster.create_topics)
    async with cluster.producer(max_request_size=2**25, max_batch_size=2**18, linger_ms=20) as producer:
        for number in range(posts):
            post = json.dumps({"id": f"p{number}", "text": "My bus is late again", "other": "x" * size})
            await producer.send(cluster.topics.posts, post.encode(), partition=number % settings.partitions)
            # One request for every partition at once could be more than a broker takes.
            if size > 2**18:
                await producer.flush()
        await producer.flush()


def run_fill(*arguments: object) -> None:
    asyncio.run(fill(*arguments))


async def drain(settings: Settings, posts: int, batch: int, window: int, away: float) -> None:
    raise_gc_threshold()
    cluster, began, back = open_cluster(settings), None, time.monotonic() + away

    async def label(arrivals):
        nonlocal began
        if time.monotonic() < back:
            raise Outage("the stage", "it is away")
        began = began or (time.monotonic(), time.process_time())
        same = {"content_hash": "", "stage": "screen", "label": "low_risk"}
        return [
            [LabelEvent(event_id=a.post.id, post_id=a.post.id, source=a.source, **same)] for a in arrivals
        ]

    processor = Processor("screen", cluster.topics, partial(read_post, limits=settings), label, batch, window)
    working, process = asyncio.create_task(run_worker(cluster, processor)), psutil.Process()
    idle, peaks = process.memory_info().rss, [0] * 5
    while (done := metrics.LABELS.labels("screen", "low_risk")._value.get()) < posts and not working.done():
        fifth = int(done * 5 // posts)
        peaks[fifth] = max(peaks[fifth], process.memory_info().rss)
        await asyncio.sleep(0.05)
    seconds, busy = time.monotonic() - began[0], time.process_time() - began[1]
    working.cancel()
    await asyncio.wait([working])
    print(
        f"{done / seconds:,.0f} posts a second, with {busy / done * 1e6:.0f} µs of the worker's CPU for each"
    )
    print(f"memory in MB: {idle >> 20} at first; peak in each fifth of the run: {[p >> 20 for p in peaks]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    defaults = {"posts": 300_000, "bytes": 200, "partitions": 4, "batch": 16, "window": 2, "away": 0}
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    configure_logs()
    (port,) = free_ports(1)
    for name in [name for name in os.environ if name.startswith("FACTSTREAM_")]:
        del os.environ[name]
    settings = Settings(kafka_servers=f"127.0.0.1:{port}", partitions=options.partitions)
    with tempfile.TemporaryDirectory() as folder:
        broker = kafka_service(Path(folder), port, Path(folder, "kafka.log"), lambda: True)
        with running([broker]):
            # In a process of its own, whose memory is not the worker's.
            filling = multiprocessing.Process(target=run_fill, args=(settings, options.posts, options.bytes))
            filling.start()
            filling.join()
            assert filling.exitcode == 0, "the posts could not be sent"
            asyncio.run(drain(settings, options.posts, options.batch, options.window, options.away))


if __name__ == "__main__":
    main()
