from datetime import timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from streams.core.evidence import Match
from streams.queue.decision import ModeratorDecision
from streams.queue.items import QueueItem, in_order, listed_item, spreading_claims
from streams.queue.post_state import PostState
from tests.audit.events import checked, minute, screened

DAY = timedelta(days=1)
NOW = minute(60)
ENDINGS = ["low_risk", "unscored", "retracted", "escalated", "supported", "refuted", "unverified"]


def entry(*update, now=NOW):
    state = PostState()
    for each in update:
        is_decision = isinstance(each, ModeratorDecision)
        state = state.decided(each) if is_decision else state.labelled(each, DAY)
    return state.queue_entry("p", now)


def decision(at, **fields):
    return ModeratorDecision(post_id="p", label="real", decided_at=minute(at), **fields)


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


def test_the_queue_is_refuted_first_then_matched_then_by_copies_then_by_risk():
    def item(post_id, label, claim, risk=0.5, matched=False):
        match = Match(id="other", url=None, publisher=None, rating=None, score=0.9)
        event = checked(screened(post_id, risk=risk), 1, label, claim)
        return QueueItem.of(event.model_copy(update={"matches": (match,) * matched}), DAY)

    items = [
        item("refuted", "refuted", "a", risk=0.1),
        item("matched", "unverified", "b", risk=0.1, matched=True),
        item("copy-1", "unverified", "The dam broke!", risk=0.3),
        item("copy-2", "unverified", "the dam  broke", risk=0.2),
        item("risky", "unverified", "c", risk=0.9),
        item("last", "unverified", "d"),
    ]
    listed = in_order(reversed(items))
    assert [(i.post_id, i.copies) for i in listed] == [(i.post_id, 1 + ("copy" in i.post_id)) for i in items]
    assert listed_item("risky", items) == listed[4]
    assert listed[4].position == 5
    assert [len(group) for group in spreading_claims(items)] == [1, 1, 2, 1, 1]
