"""Times `recheck` over 100,000 queue items, and counts the matches that comparing words first would miss.

python -m benchmarks.recheck DATA [ITEMS]

DATA holds checkthat/, ordinary/ and climate-fever/. PostgreSQL's programs must be on the PATH.
"""

import asyncio
import json
import os
import random
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.audit import rows, timed
from benchmarks.known_claims.splits import Half
from benchmarks.label_events import produce
from benchmarks.queue_worker import local_kafka, wait_until_stored
from streams.app.evidence import open_evidence
from streams.app.kafka import open_cluster
from streams.app.posts import post_reader
from streams.core.events import LabelEvent, PostPreview
from streams.core.evidence import Document, FactCheck
from streams.core.post import Content
from streams.core.verdict import Verdict
from streams.kafka.reading.ranges import read_topic
from streams.kafka.records import Message
from streams.kafka.sending import send_messages
from streams.settings import load_settings
from tests.postgresql import postgresql
from tests.stack import started

RECHECK = ["recheck", "--since", "1d"]


async def queue_posts(texts: dict[str, str], evidence: str | None) -> None:
    """Writes the posts, and the events that the workers would give them if all were risky and unverified."""
    settings = load_settings()
    cluster, read = open_cluster(settings), post_reader(settings)
    await cluster.create_topics()
    values = (json.dumps({"id": id, "text": text}).encode() for id, text in texts.items())
    await send_messages(cluster, (Message(cluster.topics.posts, None, value) for value in values))

    def events(records: list) -> Iterator[LabelEvent]:
        for incoming in map(read, records):
            post, same = (
                incoming.post,
                {"evidence": evidence, "risk": 0.999, "threshold": 0.9, "source": incoming.source},
            )
            content_hash = Content(text=post.text).hash
            yield (
                event := LabelEvent(
                    event_id=post.id,
                    post_id=post.id,
                    content_hash=content_hash,
                    stage="screen",
                    label="escalated",
                    **same,
                )
            )
            verdict = Verdict(claim=post.text, strategy="torag", reasoner="local", explanation="No evidence.")
            found = {
                "evidence": evidence,
                "matches": (),
                "verdict": verdict,
                "post": PostPreview.of(post, ()),
            }
            yield event.verified("unverified", reason="too_little_evidence", **found)

    await produce(
        cluster, events([r async for batch in read_topic(cluster, cluster.topics.posts) for r in batch])
    )


def main(data: Half, count: int, folder: Path) -> None:
    store, chance = open_evidence(load_settings()), random.Random(0)
    checks = [FactCheck(**row) for row in data.whole("checkthat/factchecks")]
    documents = [Document(**row) for row in data.whole("climate-fever/evidence")[:1000]]
    covered = data.whole("checkthat/dev") + data.whole("checkthat/devtest")
    needed = {id for post in covered for id in post["matches"]}
    others = chance.sample([check for check in checks if check.id not in needed], 1050)

    tweets = [post["text"] for post in data.whole("ordinary/posts")]
    texts = {f"p{n}": f"{tweets[n % len(tweets)]} {n}" for n in range(count)}
    asyncio.run(queue_posts(texts, store.update([*others[50:], *documents[20:]]).version))
    with started(folder / "queue.log", "worker", "queue") as worker:
        wait_until_stored(worker)
        timed("nothing has changed", RECHECK)
        store.update([others[0], documents[0]])
        timed("a fact-check and a document are new", RECHECK)
        store.update([*others[:50], *documents[:20]])
        timed("50 fact-checks and 20 documents are new", RECHECK)

    os.environ["FACTSTREAM_TOPIC_PREFIX"], os.environ["FACTSTREAM_DATABASE_URL"] = "covered", ""
    passed = {f"p{n}": "My bus is late again" for n in range(3000)}
    asyncio.run(queue_posts({post["id"]: post["text"] for post in covered} | passed, store.current().version))
    store.update(check for check in checks if check.id in needed)
    with started(folder / "queue.log", "worker", "queue") as worker:
        wait_until_stored(worker)
        right = {post["id"]: set(post["matches"]) for post in covered}
        quick, more = (
            sum(
                not right.get(row["post_id"], set()).isdisjoint(row["evidence"])
                for row in rows(*RECHECK, *options)
            )
            for options in ([], ["--thorough"])
        )
    print(f"of {len(covered)} tweets whose fact-checks are new, {quick} are sent; --thorough adds {more}")


if __name__ == "__main__":
    with local_kafka() as scratch, postgresql() as server:
        os.environ["FACTSTREAM_DATABASE_URL"] = server.new_database()
        main(Half(Path(sys.argv[1]), 1), int(sys.argv[2]) if sys.argv[2:] else 100_000, scratch)
