"""Generated label events, with ids, authors and revisions as long as Bluesky's."""

import base64
import itertools
import random
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta

from streams.core.events import LabelEvent, ModalityWeights, PostPreview
from streams.core.evidence import Match
from streams.core.fields import digest, key_of
from streams.core.post import Source
from streams.core.verdict import Citation, Dropped, Step, Verdict
from streams.kafka.cluster import Cluster
from streams.kafka.records import write_output
from streams.kafka.transaction import commit, fencing_producer
from streams.ragar.verifier import NO_MATCH

TRANSACTION, THRESHOLD = 2000, 0.9
MODELS = digest("first model"), digest("second model")
EVIDENCE = digest("evidence")
WORDS = "the a flood bridge vote minister vaccine photo shows city was is not closed in after 2026".split()  # noqa: SIM905
POSTS_OF_AN_AUTHOR = 200


def _letters(of: object, count: int) -> str:
    return base64.b32encode(key_of(str(of)) + key_of(f"{of}+") + key_of(f"{of}++")).decode().lower()[:count]


def author_of(number: int) -> str:
    """Of each 20,000 posts in a row, an author writes 200."""
    return f"did:plc:{_letters((number // (100 * POSTS_OF_AN_AUTHOR), number % 100), 24)}"


def post_id(number: int) -> str:
    return f"at://{author_of(number)}/app.bsky.feed.post/3{_letters(number, 12)}"


def label_events(count: int, days: float = 30, first: int = 0) -> Iterator[LabelEvent]:
    """Seeded traffic that ends now. Of the records, 4% edit a post, 2% delete one and 10% are escalated."""
    return itertools.islice(_traffic(count, timedelta(days=days), first), count)


def _traffic(count: int, span: timedelta, first: int) -> Iterator[LabelEvent]:
    chance, start, made = random.Random(first), datetime.now(UTC) - span, 0
    for offset in itertools.count(first):
        now, kind, risk = start + span * made / count, chance.random(), round(chance.random(), 5)
        number = chance.randrange(max(offset - 5000, first), offset + 1) if kind < 0.06 else offset
        posted = now - timedelta(milliseconds=chance.randrange(900), microseconds=now.microsecond % 1000)
        judged = {
            "label": "escalated" if risk >= THRESHOLD else "low_risk",
            "reason": "risk" if risk >= THRESHOLD else None,
            "risk": risk,
            "threshold": THRESHOLD,
            "model": MODELS[made * 2 // count],
            "evidence": EVIDENCE,
            "revision": f"bafyrei{_letters(-offset, 52)}",
            "language": chance.choice(["en"] * 12 + ["es", "es", "pt", "ja", "de", None, None]),
            "similarity": round(kind / 3, 5),
            "weights": ModalityWeights(
                **{name: round(chance.random(), 5) for name in ("text", "image", "fused")}
            ),
        }
        event = LabelEvent(
            event_id=digest("screen", str(offset)),
            post_id=(id := post_id(number)),
            author=id.split("/")[2],
            content_hash=digest(str(offset)),
            stage="screen",
            labeled_at=now,
            source=Source(
                topic="factstream.posts", partition=offset % 4, offset=offset // 4, timestamp=posted
            ),
            **({"label": "retracted"} if kind < 0.02 else judged),
        )
        yield event
        if not event.is_last:
            yield _verdict(event, chance)
        made += 2 - event.is_last


def _verdict(event: LabelEvent, chance: random.Random) -> LabelEvent:
    (label,) = chance.choices(["low_risk", "supported", "refuted", "unverified"], [60, 14, 8, 18])
    rumour = int(chance.paretovariate(0.1))
    claim, quote = (" ".join(random.Random(rumour).choices(WORDS, k=words)) for words in (16, 45))
    url = f"https://example.org/checks/{rumour}"
    step = Step(
        question=f"Is it true that {claim}?",
        answer=quote,
        citations=(Citation(document_id=str(rumour), url=url, title=claim[:40], quote=quote),),
        dropped=(Dropped(question=f"What is known about {claim[:30]}?", answer=None),) * 2,
    )
    check = {
        "id": str(rumour),
        "url": url,
        "publisher": "Example Fact Check",
        "rating": "False",
        "claim": claim,
    }
    found = {"claim": claim, "explanation": quote, "steps": (step,)}
    if label == "low_risk":
        found = {"claim": "", "explanation": NO_MATCH.explanation}
    verified = event.verified(
        label,
        reason={"unverified": "too_little_evidence", "low_risk": "no_match"}.get(label),
        evidence=EVIDENCE,
        matches=(Match(**check, score=0.8, via="text", stance="spreads"),) if label == "refuted" else (),
        verdict=Verdict(strategy="torag", reasoner="local", **found),
        post=PostPreview(text=claim, url=f"https://example.org/posts/{event.event_id}"),
    )
    return verified.model_copy(update={"labeled_at": event.labeled_at + timedelta(seconds=2)})


async def produce(cluster: Cluster, events: Iterable[LabelEvent]) -> None:
    """Writes the events to the labels topic as a worker does: keyed by post, in transactions."""
    await cluster.create_topics()
    messages, name = (
        (write_output(event, cluster.topics) for event in events),
        f"{cluster.topics.prefix}.benchmark",
    )
    async with fencing_producer(cluster, name) as producer:
        while batch := list(itertools.islice(messages, TRANSACTION)):
            await commit(cluster, producer, batch, name, {})
