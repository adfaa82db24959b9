"""How long a match waits for its verdict, with and without a backlog of posts that are only risky.

python -m benchmarks.match_wait [BACKLOG]

It runs one verify worker: with the local reasoner, and with an endpoint that takes a second a call.
"""

import asyncio
import json
import os
import statistics
import subprocess
import sys
import time
import uuid
from collections.abc import Iterable

from benchmarks.queue_worker import local_kafka
from streams.app.kafka import open_cluster
from streams.core.events import Escalation, LabelEvent
from streams.core.post import Content
from streams.kafka.cluster import Cluster
from streams.kafka.reading.ranges import group_health
from streams.kafka.records import write_output
from streams.kafka.sending import send_messages
from streams.settings import load_settings
from tests.faults.endpoint import Endpoint
from tests.stack import COMMAND, started

_TIMES = 10


class SlowEndpoint(Endpoint):
    def answer(self, request: object, body: bytes) -> tuple[int, bytes]:
        time.sleep(1)
        return super().answer(request, body)


def escalation(reason: str, number: int) -> Escalation:
    texts = {
        "match": f"Eating garlic cures the flu, says nurse {number}.",
        "risk": f"The Eiffel Tower was completed in {1900 + number}.",
    }
    content = Content(text=texts[reason])
    ids = dict.fromkeys(["event_id", "post_id", "content_hash"], content.hash)
    return Escalation(
        event=LabelEvent(**ids, stage="screen", label="escalated", reason=reason), content=content
    )


async def median_and_longest(cluster: Cluster, escalations: Iterable[Escalation]) -> list[float]:
    """Seconds from sending each to reading its verdict."""
    waits = []
    async with cluster.consumer(auto_offset_reset="earliest") as consumer, cluster.producer() as producer:
        consumer.assign(await cluster.partitions(cluster.topics.labels))
        for each in escalations:
            message, start = write_output(each, cluster.topics), time.monotonic()
            await producer.send_and_wait(message.topic, message.value, message.key)
            while (await consumer.getone()).key != each.event.post_id.encode():
                pass
            waits.append(time.monotonic() - start)
            await asyncio.sleep(0.7)
    return [round(statistics.median(waits), 1), round(max(waits), 1)]


async def measure(backlog: int) -> dict[str, object]:
    cluster, numbers = open_cluster(load_settings()), iter(range(10**6))

    def some(reason: str, count: int = _TIMES) -> Iterable[Escalation]:
        return (escalation(reason, next(numbers)) for _ in range(count))

    await median_and_longest(cluster, [*some("match", 1), *some("risk", 1)])  # Loads the models.
    figures = {f"{kind}_alone": await median_and_longest(cluster, some(kind)) for kind in ("risk", "match")}
    await send_messages(cluster, (write_output(each, cluster.topics) for each in some("risk", backlog)))
    figures["match_behind_backlog"] = await median_and_longest(cluster, some("match"))
    return figures | {"backlog_left": (await group_health(cluster, "verify")).lag}


def main(backlog: int = 2000) -> None:
    endpoint = {
        "ENDPOINT_URL": SlowEndpoint().url,
        "ENDPOINT_MODEL": "stand-in",
        "MAX_CALLS_PER_HOUR": "100000",
    }
    with local_kafka() as folder:
        subprocess.run(
            [*COMMAND, "evidence", "add", "examples/evidence.jsonl"], check=True, capture_output=True
        )
        for reasoner, settings in {"local": {}, "endpoint": endpoint}.items():
            os.environ["FACTSTREAM_TOPIC_PREFIX"] = uuid.uuid4().hex
            variables = {f"FACTSTREAM_{name}": value for name, value in settings.items()}
            with started(folder / "verify.log", "worker", "verify", settings=variables) as worker:
                worker.wait_for("working")
                print(json.dumps({"reasoner": reasoner} | asyncio.run(measure(backlog))), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
