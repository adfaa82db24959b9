"""What erasing and deleting leave, on each database."""

from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import delete

from streams.audit.history import past_erasures
from streams.audit.report.figures import Period, make_report
from streams.core.erasure import Erasure
from streams.core.fields import key_of
from streams.database.connection import insert_new
from streams.database.installation import update_installation
from streams.database.tables import findings, posts
from streams.kafka.reading.dead_letters import DeadLetter
from streams.queue.claim_store import decided_claims
from streams.queue.maintenance import Retention, maintain
from tests.audit.events import minute, screened
from tests.queue.stored import DAM, DAY, decision, match, own_match, post

SECRET = "Wilhelmina Quux of Larch Road poisons the reservoir."


def letter(post_id, author=None):
    where = {"topic": "posts", "partition": 0, "offset": 1, "source": screened("any").source}
    what = {"cause": "invalid", "detail": "", "truncated": False, "retried": False}
    return DeadLetter(**where, **what, post_id=post_id, author=author, failed_at=datetime.now(UTC))


def once_receivers_are_told(stored):
    with stored.database.transaction(writes=True) as connection:
        connection.execute(delete(posts).where(posts.c.mark.startswith("erased")))
    return stored.everything()


def remember(stored, post_id, text):
    with stored.database.transaction(writes=True) as connection:
        insert_new(
            connection, findings, [{"key": text, "post": key_of(post_id), "at": minute(0), "finding": text}]
        )


def test_only_a_count_and_a_hash_remain_and_late_records_bring_nothing_back(stored):
    records = [
        post("secret-id", SECRET, revision="r1"),
        decision("fake", 5, post_id="secret-id"),
        letter("secret-id"),
    ]
    stored.add(*records, post("other"))
    remember(stored, "secret-id", SECRET)
    assert all(words in stored.everything() for words in ("secret-id", "Quux"))

    stored.add(erasure := Erasure.of("post", "secret-id", moderator="m7"))
    assert ('"reason":"erased"' in stored.everything(), "Quux" in stored.everything()) == (True, False)
    stored.add(*records, post("secret-id", SECRET, at=70), erasure)

    assert not any(words in once_receivers_are_told(stored) for words in ("secret-id", "Quux"))
    assert (stored.history("secret-id"), stored.queued()) == (None, ["other"])
    assert [
        (each.moderator, each.posts) for each in stored.read(past_erasures, "secret-id", "post") if each.posts
    ] == [("m7", 1)]
    report = stored.read(make_report, Period(minute(-200), None))
    assert (report.posts.total, report.erased_posts) == (1, 1)


def test_an_authors_posts_so_far_are_erased_and_later_ones_are_checked_as_usual(stored):
    bluesky = "at://did:plc:ann/app.bsky.feed.post/1"
    stored.add(
        post("old", SECRET, author="did:plc:ann"),
        screened(bluesky, label="low_risk"),
        letter("failed", "did:plc:ann"),
    )
    stored.add(post("theirs", author="bob"), Erasure.of("author", "did:plc:ann", minute(20)))
    stored.add(post("in-flight", SECRET, at=10, author="did:plc:ann"), screened("old", 30, "retracted"))
    assert not any(
        words in once_receivers_are_told(stored) for words in ("did:plc", "Quux", "failed", "in-flight")
    )
    stored.add(post("new", at=30, author="did:plc:ann"), Erasure.of("author", "did:plc:ann", minute(20)))
    assert stored.queued() == ["new", "theirs"]
    assert [each.posts for each in stored.read(past_erasures, "did:plc:ann", "author")] == [3]


def test_a_fact_check_made_from_a_posts_words_goes_with_the_last_post_that_has_them(stored):
    stored.add(post("first", SECRET), post("copy", SECRET, at=1))
    id = stored.history("first").claim_id
    stored.add(decision("fake", 5, claim_id=id))
    quoting = post("reworded", "She poisons our water.", own_match(id, claim=SECRET), label="refuted", at=6)
    stored.add(quoting, Erasure.of("post", "first"))
    remember(stored, "reworded", SECRET)
    assert [claim.text for claim in stored.read(decided_claims)] == [SECRET]

    stored.add(post("asks", "Poison?", own_match(id, "unclear", claim=SECRET), at=7))
    (before,) = stored.items()
    stored.add(Erasure.of("post", "copy"))
    assert stored.items()[0].change_id != before.change_id, "or receivers would keep the quote"
    stored.add(post("late", "Poison in the water!", own_match(id, "unclear", claim=SECRET), at=7))
    assert "Quux" not in once_receivers_are_told(stored)
    assert (stored.decided("reworded"), stored.queued()) == ({"reworded": "fake"}, ["asks", "late"])


@pytest.mark.parametrize("delete_comes_first", [False, True])
def test_a_deleted_post_loses_its_words_unless_an_appeal_needs_them(stored, delete_comes_first):
    labelled = [
        post("plain", SECRET),
        post("refuted", DAM, match(), label="refuted"),
        post("decided", "The mayor fled."),
    ]
    deletes = [screened(id, 9, "retracted") for id in ("plain", "refuted", "decided")]
    stored.add(decision("real", 5, post_id="decided"))
    remember(stored, "plain", SECRET)
    for records in (deletes, labelled) if delete_comes_first else (labelled, deletes):
        stored.add(*records)
    assert "Quux" not in stored.everything()
    kept = {
        id: [bool(e.verdict) for e in stored.history(id).events if e.stage == "verify"]
        for id in ("plain", "refuted", "decided")
    }
    assert kept == {"plain": [False], "refuted": [True], "decided": [True]}


def test_a_post_that_was_deleted_before_the_upgrade_keeps_what_was_stored(stored):
    with stored.database.transaction(writes=True) as connection:
        update_installation(connection, upgraded_at=minute(10))
    stored.add(
        post("before"),
        screened("before", 9, "retracted"),
        post("after", SECRET),
        screened("after", 11, "retracted"),
    )
    assert (DAM in stored.everything(), "Quux" in stored.everything()) == (True, False)


def test_a_deleted_account_has_each_of_its_posts_deleted_once(stored):
    stored.add(
        post("a", author="ann"), screened("b", label="low_risk", author="ann"), post("c", author="bob")
    )
    stored.add(screened("gone", label="low_risk", author="ann"), screened("gone", 2, "retracted"))
    stored.add(deletion := Erasure.of("account", "ann", minute(20)))
    stored.add(post("in-flight", at=10, author="ann"), post("after", at=30, author="ann"))
    assert sorted((e.post_id, e.label) for e in stored.outputs) == [
        (id, "retracted") for id in ("a", "b", "in-flight")
    ]
    stored.add(*stored.outputs, deletion)
    assert (len(stored.outputs), stored.queued()) == (3, ["after", "c"])


@pytest.mark.parametrize("erasure", [("post", "first"), ("author", "ann")])
def test_a_decided_claim_loses_an_erased_posts_words_long_after_its_events_have_gone(stored, erasure):
    stored.add(post("first", SECRET, author="ann"))
    stored.add(decision("fake", 5, claim_id=stored.history("first").claim_id))
    with stored.database.transaction(writes=True) as connection:
        connection.execute(posts.update().values(changed_at=None))
        maintain(connection, Retention(DAY, timedelta(0), DAY))
    assert (stored.history("first"), "Quux" in stored.everything()) == (None, True)
    stored.add(Erasure.of(*erasure))
    assert "Quux" not in stored.everything()
