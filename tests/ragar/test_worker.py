"""A real verify worker, with an endpoint that answers only when the test lets it."""

import threading
from datetime import UTC, datetime, timedelta

import pytest

from streams.core.erasure import Erasure
from streams.core.events import LabelEvent
from streams.core.failures import BadRecord
from streams.database.tables import calls, retries
from streams.kafka.records import MAX_OUTPUT_BYTES, source_of, write_dead_letter, write_erasure
from tests.faults.endpoint import Endpoint
from tests.ragar.town import LEMONS
from tests.stack import eventually, started


class HeldEndpoint(Endpoint):
    def __init__(self):
        super().__init__()
        self.asked, self.turns = [], threading.Semaphore(0)

    def answer(self, request, body):
        self.asked.append(body.decode())
        self.turns.acquire()
        return super().answer(request, body)

    def times_asked(self, words):
        return sum(words in body for body in self.asked)


@pytest.fixture
def held(configure, evidence_store):
    endpoint = HeldEndpoint()
    configure(endpoint_url=endpoint.url, endpoint_model="stand-in")
    yield endpoint
    endpoint.turns.release(10_000)
    endpoint.shutdown()


def verdicts(stream):
    events = (LabelEvent.model_validate_json(record.value) for record in stream.read(stream.topics.labels))
    return {e.post_id: e for e in sorted(events, key=lambda event: event.labeled_at) if e.stage == "verify"}


def test_a_match_passes_a_backlog_and_a_withdrawn_post_is_sent_nowhere(
    stream, held, escalation, configure, tmp_path
):
    """No queue worker runs, so the database knows of no withdrawal."""
    configure(verify_window=3)
    stream.label(*(escalation(f"The Marlow Dam burst {n} times.", reason="risk") for n in range(30)))
    waiting = [escalation(f"The secret of Marlow is {n}.", reason="risk", author=f"u{n}") for n in range(4)]
    stream.label(*waiting)
    with started(tmp_path / "verify.log", "worker", "verify"):
        eventually(lambda: len(held.asked) == 2 * 3)
        deleted, hidden, erased, closed = (each.event for each in waiting)
        now = {"event_id": "later", "labeled_at": datetime.now(UTC)}
        stream.label(
            deleted.model_copy(update=now | {"label": "retracted"}),
            hidden.model_copy(update=now | {"label": "low_risk", "is_private": True}),
            escalation(LEMONS.claim, reason="match"),
        )
        erasures = Erasure.of("post", erased.post_id), Erasure.of("account", closed.author)
        stream.write(write_erasure(each, stream.topics) for each in erasures)
        # Each answer ends at most one check, so no more than a few can begin before the match.
        while not held.times_asked("lemon"):
            count = len(held.asked)
            held.turns.release()
            eventually(lambda: len(held.asked) > count)  # noqa: B023
        assert held.times_asked("WrittenClaim") <= 2 * 3 + 2
        held.turns.release(10_000)
        eventually(lambda: len(verdicts(stream)) == 35)
    found = verdicts(stream)
    assert [found[each.event.post_id].reason for each in waiting] == ["withdrawn"] * 4
    assert held.times_asked("secret") == 0


def test_a_match_that_was_over_budget_is_checked_once_there_is_room(stream, held, configure, tmp_path):
    configure(max_calls_per_hour=10)
    held.turns.release(10_000)
    database, now = stream.database, datetime.now(UTC)
    with database.transaction(writes=True) as connection:
        connection.execute(calls.insert(), [{"id": str(n), "at": now} for n in range(10)])
    stream.post({"id": "p", "text": LEMONS.claim})
    stream.work("screen")

    def make_due():
        with database.transaction(writes=True) as connection:
            return connection.execute(retries.update().values(due_at=now)).rowcount

    with (
        started(tmp_path / "verify.log", "worker", "verify"),
        started(tmp_path / "queue.log", "worker", "queue"),
    ):
        eventually(make_due)
        assert (verdicts(stream)["p"].reason, held.asked) == ("over_budget", [])
        with database.transaction(writes=True) as connection:
            connection.execute(calls.delete())
        again = eventually(lambda: (event := verdicts(stream)["p"]).cause and event)
    assert (again.cause, again.reason != "over_budget", bool(held.asked)) == ("recheck", True, True)
    assert len(stream.read(stream.topics.labels)) == 3


def test_a_dead_letter_is_checked_however_old_and_stays_open_while_it_cannot_be(
    stream, held, escalation, configure, factstream
):
    held.turns.release(10_000)
    stream.label(escalation("The Marlow Dam burst.", screened_at=datetime.now(UTC) - timedelta(days=5)))
    (record,) = stream.read(stream.topics.escalations)
    failure = BadRecord("stage_failed", "for this test")
    stream.write([write_dead_letter(record, failure, source_of(record), stream.topics, MAX_OUTPUT_BYTES)])
    configure(max_calls_per_hour=0)
    assert "max_calls_per_hour is used up" in factstream("dead-letters", "--retry", code=2).stderr
    configure(max_calls_per_hour=10)
    assert [row["outcome"] for row in factstream("dead-letters", "--retry").rows] == ["passed"]
    (event,) = verdicts(stream).values()
    assert event.verdict.steps
