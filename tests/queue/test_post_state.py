from datetime import timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from streams.queue.decision import ModeratorDecision
from streams.queue.items import QueueItem
from streams.queue.post_state import PostState
from streams.queue.versions import in_order
from tests.audit.events import checked, minute, screened

DAY = timedelta(days=1)
NOW = minute(60)
ENDINGS = ["low_risk", "unscored", "retracted", "escalated", "supported", "refuted", "unverified"]


def entry(*update, now=NOW):
    decisions = sorted({each for each in update if isinstance(each, ModeratorDecision)}, key=lambda d: d.rank)
    change = PostState(in_order(each for each in update if each not in decisions), decisions).change(now, DAY)
    return change and change.entry


def decision(at, label="real", **fields):
    return ModeratorDecision(post_id="p", label=label, undo=not label, decided_at=minute(at), **fields)


@settings(max_examples=300)
@given(st.lists(st.sampled_from(ENDINGS), min_size=1, max_size=5), st.data())
def test_the_newest_version_wins_in_any_order_and_with_any_repeats(endings, data):
    update = []
    for version, ending in enumerate(endings):
        is_verdict = ending in {"supported", "refuted", "unverified"}
        update.append(screened("p", version, "escalated" if is_verdict else ending, revision=f"r{version}"))
        if is_verdict:
            update.append(checked(update[-1], data.draw(st.integers(version, 50)), ending))
    decided = data.draw(st.sets(st.integers(0, len(endings) - 1), max_size=2))
    update += [decision(55, content_hash=f"content{version}") for version in decided]
    repeats = data.draw(st.lists(st.sampled_from(update), max_size=4))

    found = entry(*data.draw(st.permutations(update + repeats)))

    assert found == entry(*update)
    last = len(endings) - 1
    if endings[last] in {"refuted", "unverified"} and "retracted" not in endings and last not in decided:
        assert (found.label, found.content_hash) == (endings[last], f"content{last}")
    else:
        assert not isinstance(found, QueueItem)


def test_each_way_out_of_the_queue_is_named():
    refuted = checked(screened("p"), 1)
    assert entry(screened("p", label="low_risk")) is None
    assert entry(refuted, checked(screened("p"), 2, "supported")).reason == "supported"
    assert entry(refuted, screened("p", 5, "low_risk")).reason == "edited"
    assert entry(refuted, screened("p", 5, "retracted")).reason == "deleted"
    assert entry(refuted, decision(5)).reason == "decided"
    assert entry(refuted, now=minute(1) + DAY).reason == "expired"


def test_an_edit_after_a_decision_is_reviewed_afresh():
    assert entry(checked(screened("p"), 1), decision(5), checked(screened("p", 9), 10)).label == "refuted"


def test_versions_with_one_timestamp_are_ordered_by_offset():
    first = screened("p")
    source = first.source.model_copy(update={"offset": 1})
    second = screened("p", 1, "low_risk").model_copy(update={"source": source})
    assert entry(second, checked(first, 30)).reason == "edited"


def test_each_decision_and_reversal_is_a_change_of_its_own_and_a_later_check_is_none():
    refuted = checked(screened("p"), 1)
    steps = [refuted, decision(2, "fake"), decision(3, "real"), decision(4, None), decision(5, "fake")]
    entries = [entry(*steps[:count]) for count in range(1, 6)]
    assert [getattr(each, "decision", "queued") for each in entries] == [
        "queued",
        "fake",
        "real",
        "queued",
        "fake",
    ]
    assert len({each.change_id for each in entries}) == 5
    again = checked(screened("p"), 9, "supported").model_copy(update={"event_id": "later"})
    assert entry(*steps, again) == entries[-1]


def test_a_decision_on_a_post_that_was_never_queued_and_its_undo_are_told():
    passed = screened("p", label="low_risk", revision="r1")
    decided, undone = (
        entry(passed, decision(2, "fake")),
        entry(passed, decision(2, "fake"), decision(3, None)),
    )
    assert (decided.decision, decided.revision) == ("fake", "r1")
    assert (undone.reason, undone.decision) == ("undone", None)


def test_a_review_tool_that_sends_back_the_whole_item_decides_only_that_post():
    made = ModeratorDecision.model_validate(
        {"post_id": "p", "claim_id": "a" * 16, "images": [None], "label": "fake"}
    )
    assert (made.post_id, made.claim_id, made.images) == ("p", None, ())
