"""Label events as the workers write them."""

from datetime import UTC, datetime, timedelta

from streams.core.events import LabelEvent
from streams.core.post import Source
from streams.core.verdict import Citation, Step, Verdict

START = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=1)


def minute(number):
    return START + timedelta(minutes=number)


def screened(post_id, at=0, label="escalated", **fields):
    """The version of the post that came `at` that minute."""
    scored = {"risk": 0.93 if label == "escalated" else 0.12, "threshold": 0.8, "model": "model-a"}
    return LabelEvent(
        event_id=f"{post_id}@{at}",
        post_id=post_id,
        content_hash=f"content{at}",
        stage="screen",
        label=label,
        labeled_at=minute(at),
        source=Source(topic="posts", partition=0, offset=at, timestamp=minute(at)),
        **({} if label == "retracted" else scored) | fields,
    )


def checked(event, at, label="refuted", claim="The bridge fell."):
    quote = Citation(document_id="d1", url="https://example.org/bridge", title="Bridges", quote="It stands.")
    step = Step(question="Did the bridge fall?", answer="No.", citations=(quote,))
    verdict = Verdict(claim=claim, strategy="torag", reasoner="judge-1", explanation="Not so.", steps=(step,))
    verified = event.verified(label, reason=None, evidence="e1", matches=(), verdict=verdict)
    return verified.model_copy(update={"labeled_at": minute(at)})
