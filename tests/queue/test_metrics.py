"""What the queue worker reports of claims and of the database, on each database."""

import secrets
import time
from datetime import UTC, datetime, timedelta

import pytest
from prometheus_client import REGISTRY
from sqlalchemy import insert, update

from streams.database.tables import findings, posts
from streams.queue.decision import ModeratorDecision
from streams.queue.maintenance import measure
from tests.queue.stored import DAM, match, post

LEMONS = "Lemon juice cures cancer."


def measured(stored, name):
    stored.read(measure)
    return REGISTRY.get_sample_value(f"factstream_{name}")


def execute(stored, *statement):
    with stored.database.transaction(writes=True) as connection:
        connection.execute(*statement)


def decide(stored, minutes_ago=0, **subject):
    at = datetime.now(UTC) - timedelta(minutes=minutes_ago)
    stored.add(ModeratorDecision(label="fake", decided_at=at, **subject))


def test_a_claim_awaits_review_once_however_many_posts_make_it_until_it_is_decided(stored):
    assert measured(stored, "queue_claims") == 0
    stored.add(*(post(id, DAM, match(), label="refuted") for id in "abc"), post("d", LEMONS))
    assert measured(stored, "queue_claims") == 2
    decide(stored, claim_id=stored.history("a").claim_id)
    assert measured(stored, "queue_claims") == 1


def test_posts_that_inherit_are_counted_for_an_hour_and_those_decided_singly_are_not(stored):
    stored.add(post("a"), post("b"), post("old", LEMONS), post("own", "The bridge fell."))
    decide(stored, 59, claim_id=stored.history("a").claim_id)
    decide(stored, 61, claim_id=stored.history("old").claim_id)
    decide(stored, post_id="own")
    assert set(stored.decided("a", "b", "old", "own").values()) == {"fake"}
    assert measured(stored, "inheriting_posts") == 2


def test_the_oldest_change_waits_until_it_is_published(stored):
    stored.add(post("old"))
    execute(stored, update(posts).values(changed_at=datetime.now(UTC) - timedelta(minutes=10)))
    stored.add(post("new", LEMONS))
    assert measured(stored, "queue_unpublished_seconds") == pytest.approx(600, abs=60)
    execute(stored, update(posts).values(changed_at=None))
    assert measured(stored, "queue_unpublished_seconds") == 0


def test_the_size_grows_by_what_is_stored(stored):
    before = measured(stored, "database_bytes")
    row = {"key": "k", "post": b"p", "at": datetime.now(UTC), "finding": secrets.token_urlsafe(1_500_000)}
    execute(stored, insert(findings), row)
    assert measured(stored, "database_bytes") - before == pytest.approx(2_000_000, rel=0.25)


@pytest.mark.parametrize("kind", ["read", "write"])
def test_a_transaction_is_timed_by_its_kind_even_if_it_fails(stored, kind):
    def total(part):
        name = f"factstream_database_transaction_seconds_{part}"
        return REGISTRY.get_sample_value(name, {"kind": kind})

    def fail_slowly():
        with stored.database.transaction(writes=kind == "write"):
            time.sleep(0.05)
            raise LookupError

    stored.add(post("a"))
    count, seconds = total("count"), total("sum")
    with pytest.raises(LookupError):
        fail_slowly()
    assert total("count") == count + 1
    assert total("sum") >= seconds + 0.05
