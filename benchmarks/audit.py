"""How fast `replay` and `explain` read a million label events, as whole commands.

python -m benchmarks.audit [EVENTS]
"""

import asyncio
import itertools
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from streams.app.kafka import open_cluster
from streams.core.events import LabelEvent, ModalityWeights
from streams.core.evidence import Match
from streams.core.fields import digest
from streams.core.post import Source
from streams.core.verdict import Citation, Dropped, Step, Verdict
from streams.kafka.cluster import Cluster
from streams.kafka.records import write_output
from streams.queue.items import QueueItem
from streams.settings import load_settings
from tests.stack import COMMAND, local_settings, started

ROUNDS, TRANSACTION, THRESHOLD = 3, 2000, 0.9
MODELS = digest("first model"), digest("second model")
EVIDENCE = digest("evidence")
WORDS = "the a flood bridge vote minister vaccine photo shows city was is not closed in after 2026".split()  # noqa: SIM905


def label_events(count: int, days: float = 30) -> Iterator[LabelEvent]:
    """Seeded traffic that ends now. Of the records, 4% edit a post, 2% delete one and 10% are escalated."""
    return itertools.islice(_traffic(count, timedelta(days=days)), count)


def _traffic(count: int, span: timedelta) -> Iterator[LabelEvent]:
    chance, start, made = random.Random(0), datetime.now(UTC) - span, 0
    for offset in itertools.count():
        now, kind, risk = start + span * made / count, chance.random(), round(chance.random(), 5)
        post_id = f"post-{chance.randrange(max(offset - 5000, 0), offset + 1) if kind < 0.06 else offset}"
        source = Source(topic="factstream.posts", partition=offset % 4, offset=offset // 4, timestamp=now)
        judged = {
            "label": "escalated" if risk >= THRESHOLD else "low_risk",
            "reason": "risk" if risk >= THRESHOLD else None,
            "risk": risk,
            "threshold": THRESHOLD,
            "model": MODELS[made * 2 // count],
            "evidence": EVIDENCE,
            "similarity": round(kind / 3, 5),
            "weights": ModalityWeights(text=0.51234, image=0.43219, fused=0.61872),
        }
        event = LabelEvent(
            event_id=digest("screen", str(offset)),
            post_id=post_id,
            content_hash=digest(str(offset)),
            stage="screen",
            labeled_at=now,
            source=source,
            **({"label": "retracted"} if kind < 0.02 else judged),
        )
        yield event
        if not event.is_last:
            yield _verdict(event, chance)
        made += 2 - event.is_last


def _verdict(event: LabelEvent, chance: random.Random) -> LabelEvent:
    (label,) = chance.choices(["supported", "refuted", "unverified"], [3, 2, 5])
    rumour = int(chance.paretovariate(0.2))
    claim, quote = (" ".join(random.Random(rumour).choices(WORDS, k=words)) for words in (16, 45))
    url = f"https://example.org/checks/{rumour}"
    step = Step(
        question=f"Is it true that {claim}?",
        answer=quote,
        citations=(Citation(document_id=str(rumour), url=url, title=claim[:40], quote=quote),),
        dropped=(Dropped(question=f"What is known about {claim[:30]}?", answer=None),) * 2,
    )
    match = Match(id=str(rumour), url=url, publisher="Example Fact Check", rating="False", score=0.8)
    verified = event.verified(
        label,
        reason="too_little_evidence" if label == "unverified" else None,
        evidence=EVIDENCE,
        matches=(match,) if label == "refuted" else (),
        verdict=Verdict(claim=claim, strategy="torag", reasoner="local", explanation=quote, steps=(step,)),
    )
    return verified.model_copy(update={"labeled_at": event.labeled_at + timedelta(seconds=2)})


async def produce(cluster: Cluster, events: Iterable[LabelEvent]) -> None:
    """Writes the events to the labels topic as a worker does: keyed by post, in transactions."""
    await cluster.create_topics()
    messages = (write_output(event, cluster.topics) for event in events)
    async with cluster.producer(transactional_id=f"{cluster.topics.prefix}.benchmark") as producer:
        while batch := list(itertools.islice(messages, TRANSACTION)):
            async with producer.transaction():
                for message in batch:
                    await producer.send(message.topic, message.value, message.key, None, message.timestamp_ms)


async def fill(cluster: Cluster, count: int, lifetime: timedelta) -> list[QueueItem]:
    """Writes the events, and the queue of a team that has reviewed none of them."""
    queue, now = dict[str, QueueItem](), datetime.now(UTC)

    def queued(event: LabelEvent) -> LabelEvent:
        queue.pop(event.post_id, None)
        if (item := QueueItem.of(event, lifetime)) and item.expires_at > now:
            queue[event.post_id] = item
        return event

    await produce(cluster, map(queued, label_events(count)))
    async with cluster.producer() as producer:
        for post_id, item in queue.items():
            await producer.send(cluster.topics.queue, item.model_dump_json().encode(), post_id.encode())
        await producer.flush()
    return list(queue.values())


def timed(*arguments: str) -> tuple[float, str]:
    """The median seconds of the whole command, and each round's seconds with the last one's output."""
    rounds = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.PIPE) as process:
            lines = int(subprocess.check_output(["wc", "-l"], stdin=process.stdout))
        assert process.returncode == 0
        rounds.append(time.perf_counter() - start)
    return statistics.median(rounds), f"{', '.join(f'{each:.2f}' for each in rounds)} s; {lines:,} lines"


def measure(count: int, queued_post: str) -> None:
    for post_id in "post-0", queued_post:
        print("explain {}: {:.2f} s ({})".format(post_id, *timed("explain", post_id)), flush=True)
    for options in [], ["--label", "refuted", "--model", MODELS[1]], ["--format", "csv"]:
        seconds, rounds = timed("replay", *options)
        print("replay", *options, f"{count / seconds:,.0f} events a second ({rounds})", flush=True)


def main(count: int = 1_000_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= local_settings(Path(folder, "home")) | {"FACTSTREAM_SERVE_MODEL": "worker"}
        with started(Path(folder, "up.log"), "up", "--services-only") as up:
            up.wait_for("is ready")
            settings = load_settings()
            queue = asyncio.run(fill(open_cluster(settings), count, settings.queue_lifetime))
            print(f"{count:,} events, and {len(queue):,} posts in the queue")
            measure(count, queue[-1].post_id)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
