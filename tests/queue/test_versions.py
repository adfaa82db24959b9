"""Repeated records, and those that were not wholly read."""

from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select

from streams.app.kafka import open_cluster
from streams.audit.image_retry import ImageRetry
from streams.core.events import SkippedImage
from streams.database.tables import retries
from streams.kafka.loop.processor import Processed
from streams.queue.items import QueueItem
from streams.settings import load_settings
from tests.audit.events import checked, minute, screened
from tests.queue.stored import match
from tests.queue.test_post_state import decision, entry

AWAY = (SkippedImage(index=0, reason="HTTP 503", temporary=True),)
GONE = (SkippedImage(index=0, reason="HTTP 404"),)


def record(at, label, content="same", skipped=(), **fields):
    """Its events. Without its image, the same post has another content hash."""
    is_verdict = label in {"refuted", "unverified", "supported"}
    first = screened("p", at, "escalated" if is_verdict else label, skipped_images=skipped, post_hash=content)
    first = first.model_copy(update={"content_hash": content + " in part" * bool(skipped), **fields})
    return [first, checked(first, at + 0.5, label)] if is_verdict else [first]


def stamped(source, timestamp):
    return source.model_copy(update={"timestamp": timestamp})


def later(event, at, label, cause, **fields):
    again = {
        "event_id": f"{cause} {at}",
        "cause": cause,
        "content_hash": event.post_hash,
        "skipped_images": (),
    }
    return checked(event.model_copy(update=again), at, label).model_copy(update=fields)


@given(
    st.sampled_from(["refuted", "unverified"]),
    st.lists(st.sampled_from(["whole", "waiting", "image away", "image gone", "not checked"]), max_size=4),
    st.booleans(),
    st.booleans(),
    st.data(),
)
def test_a_post_that_comes_again_changes_nothing(label, repeats, is_decided, is_stamped_earlier, data):
    first = record(0, label) + [decision(1, content_hash="same")] * is_decided
    again = []
    for at, how in enumerate(repeats, 2):
        screen, verdict = record(at, label)
        again += {
            "whole": [screen, verdict],
            "waiting": [screen],
            "image away": record(at, "low_risk", skipped=AWAY),
            "image gone": record(at, "unverified", skipped=GONE),
            "not checked": [
                screen,
                verdict.model_copy(update={"label": "unverified", "reason": "over_budget"}),
            ],
        }[how]
    if is_stamped_earlier:
        again = [e.model_copy(update={"source": stamped(e.source, minute(-e.source.offset))}) for e in again]
    assert entry(*data.draw(st.permutations(first + again))) == entry(*first)


def way_through(how, at, **fields):
    screen, verdict = record(at, "unverified", **fields)
    ending = {
        "unverified": {},
        "no match": {"label": "low_risk", "reason": "no_match"},
        "image retry": {"label": "low_risk", "reason": None, "cause": "image_retry"},
        "recheck": {"label": "low_risk", "reason": "no_match", "cause": "recheck"},
        "not checked": {"reason": "over_budget"},
    }
    if how == "image gone":
        return record(at, "unverified", skipped=GONE, **fields)
    return record(at, "low_risk") if how == "passed" else [screen, verdict.model_copy(update=ending[how])]


@given(
    st.lists(st.sampled_from(["passed", "unverified", "no match", "not checked"]), max_size=2),
    st.sampled_from(["unverified", "not checked", "image gone"]),
    st.lists(st.sampled_from(["passed", "unverified", "no match", "image retry", "recheck"]), max_size=3),
    st.data(),
)
def test_a_reported_post_is_queued_whatever_its_copies_without_the_report_get(before, report, after, data):
    hows = enumerate([*before, report, *after])
    events = [e for at, how in hows for e in way_through(how, at, is_reported=at == len(before))]
    item = entry(*data.draw(st.permutations(events)))
    assert isinstance(item, QueueItem)
    assert item.is_reported


def test_a_report_does_not_keep_a_refutation_whose_fact_check_was_withdrawn():
    refuted = record(0, "refuted") + record(1, "refuted", is_reported=True)
    assert entry(*refuted, *way_through("recheck", 2)).reason == "downgraded"


@pytest.mark.parametrize(("minutes", "is_renewed"), [(60, False), (25 * 60, True)])
def test_a_report_renews_an_item_at_most_once_a_day(minutes, is_renewed):
    first, again = record(0, "unverified"), record(minutes, "unverified", is_reported=True)
    assert entry(*first, *again).event_id == (again if is_renewed else first)[1].event_id


def test_repeats_that_are_checked_together_give_one_item_whichever_ends_first():
    (first, _), second = record(0, "refuted"), record(1, "refuted")
    slow = checked(first, 9)
    assert entry(first, slow, *second) == entry(first, slow)


def test_a_repeat_that_is_found_otherwise_counts_and_so_does_one_that_is_private():
    assert entry(*record(0, "low_risk"), *record(2, "refuted")).label == "refuted"
    assert entry(*record(0, "refuted"), *record(2, "supported")).reason == "supported"
    assert entry(*record(0, "refuted"), *record(2, "unscored", is_private=True)).reason == "edited"


@pytest.mark.parametrize("label", ["low_risk", "unscored", "escalated", "unverified"])
@pytest.mark.parametrize("skipped", [AWAY, GONE])
def test_an_edit_that_was_not_wholly_read_clears_no_verdict_until_it_is(label, skipped):
    first, edit = record(0, "refuted"), record(2, label, "edited", skipped)
    assert entry(*first, *edit) == entry(*first)
    assert entry(*first, *edit, later(edit[0], 5, "low_risk", "image_retry")).reason == "downgraded"


def test_such_an_edit_stands_if_it_needs_review_itself_or_the_image_was_always_gone():
    assert (
        entry(*record(0, "refuted"), *record(2, "refuted", "edited", AWAY)).content_hash == "edited in part"
    )
    assert (
        entry(*record(0, "refuted"), decision(1), *record(2, "unverified", "edited", AWAY)).label
        == "unverified"
    )
    assert (
        entry(*record(0, "refuted", skipped=GONE), *record(2, "low_risk", "edited", GONE)).reason == "edited"
    )


def test_a_verdict_without_the_image_does_not_replace_one_with_it_and_a_decision_covers_both():
    first, _ = record(0, "unverified", skipped=AWAY)
    events = [first, later(first, 2, "refuted", "image_retry"), checked(first, 3, "unverified")]
    assert entry(*events).label == "refuted"
    assert entry(*events, decision(4, content_hash=first.content_hash)).reason == "decided"


def test_a_check_that_was_not_made_replaces_no_verdict_and_its_retry_is_no_change():
    first = record(0, "refuted")
    failed = later(first[0], 2, "unverified", "recheck", reason="reasoner_failed")
    assert (
        entry(*first, failed)
        == entry(*first, failed, later(first[0], 3, "refuted", "recheck"))
        == entry(*first)
    )


def test_a_creation_that_is_replayed_after_its_edit_changes_nothing_but_an_edit_back_does():
    both = record(0, "refuted") + record(2, "unverified", "edited", is_edit=True)
    assert entry(*both, *record(4, "refuted")) == entry(*both)
    assert entry(*both, *record(4, "refuted"), *record(6, "unverified", "edited", is_edit=True)) == entry(
        *both
    )
    assert entry(*both, *record(4, "refuted", is_edit=True)).label == "refuted"


def test_an_image_that_comes_and_is_read_in_part_is_more_than_none():
    (first,) = record(0, "unscored", skipped=AWAY)
    in_part = (SkippedImage(index=0, reason="in part", in_part=True),)
    retried = later(first, 2, "refuted", "image_retry", skipped_images=in_part)
    assert entry(first, retried, *record(4, "unverified", skipped=AWAY)).label == "refuted"
    outcome = [retried.model_copy(update={"stage": "screen", "label": "low_risk"})]
    retry = ImageRetry(open_cluster(load_settings()), None, None)
    assert len(retry._outputs(first, Processed(None, first.source, outcome, []), first)) == 1


def test_content_that_returns_to_the_queue_says_so_and_a_recheck_does_not():
    first = record(0, "refuted")
    assert entry(*first, later(first[0], 2, "refuted", "recheck")).returns == 0
    for between in "low_risk", "escalated":
        item = entry(*first, *record(2, between, "edited"), *record(4, "refuted"))
        assert (type(item), item.returns) == (QueueItem, 1)


def due(stored):
    return stored.read(lambda c: dict(c.execute(select(retries.c.cause, retries.c.due_at)).all()))


def test_an_image_is_tried_again_until_it_is_read_or_its_post_changes(stored):
    stored.add(record(0, "low_risk", skipped=GONE))
    assert due(stored) == {}
    stored.add(partial := record(1, "low_risk", "edited", AWAY))
    assert due(stored) == {"image_retry": minute(1) + timedelta(seconds=15)}
    stored.add(later(partial[0], 2, "refuted", "image_retry"))
    assert due(stored) == {}
    stored.add(record(3, "low_risk", "again", AWAY), record(4, "retracted"))
    assert due(stored) == {}


@pytest.mark.parametrize(
    ("reason", "matches", "is_retried"),
    [
        ("over_budget", (match(),), True),
        ("waited_too_long", (match(),), True),
        ("reasoner_failed", (), True),
        ("over_budget", (), False),
        ("too_little_evidence", (match(),), False),
    ],
)
def test_a_check_that_was_not_made_is_tried_again_ever_later(stored, reason, matches, is_retried):
    first, verdict = record(0, "unverified")
    failed = {"reason": reason, "matches": matches}
    stored.add(first, verdict.model_copy(update=failed))
    assert bool(due(stored)) == is_retried
    if is_retried:
        item = stored.items()
        stored.add(later(first, 10.5, "unverified", "recheck", **failed))
        assert (due(stored), stored.items()) == ({"recheck": minute(30.5)}, item)
        stored.add(later(first, 31, "refuted", "recheck"))
        assert due(stored) == {}
