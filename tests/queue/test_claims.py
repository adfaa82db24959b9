"""Claims, and decisions on them, on each database."""

import random

import pytest

from streams.audit.report.figures import Period, make_report
from streams.core.evidence import LISTED_IMAGE
from streams.core.fields import key_of
from streams.queue.claims import RATINGS
from tests.audit.events import checked, minute, screened
from tests.queue.stored import DAM, decision, match, own_match, post, verdict

REWORDED = "Marlow Dam has burst, says a resident."
LEMONS = "Lemon juice cures cancer."


def test_the_queue_goes_claim_by_claim_refuted_first_then_matched_then_by_copies_then_by_risk(stored):
    expected = [
        post("refuted", DAM, match(), label="refuted", risk=0.1),
        post("unclear", "Did the dam go?", match(stance="unclear"), risk=0.9),
        post("matched", LEMONS, match("lemons", "unclear", LEMONS), risk=0.1),
        post("copy-1", "The bridge fell!", risk=0.3),
        post("copy-2", "the bridge  fell", risk=0.2),
        post("risky", "The mayor has fled.", risk=0.9),
        post("last\0", "The bank is shut.", risk=0.5),
    ]
    stored.add(*reversed(expected))
    items = stored.items()
    assert [item.post_id for item in items] == [events[0].post_id for events in expected]
    assert [(item.position, item.copies) for item in items] == list(enumerate([2, 2, 1, 2, 2, 1, 1], 1))
    assert [stored.history(item.post_id).queue for item in items] == items
    assert all(stored.items(limit) == items[:limit] for limit in (1, 3, 4))
    assert items[0].post.text == DAM


def test_one_rumour_is_one_claim_whichever_publisher_or_label_and_its_reach_counts_those_not_queued(stored):
    other = match("dam-2", claim="The Marlow Dam has burst and flooded the town.")
    stored.add(post("a", DAM, match(), label="refuted"))
    (first,) = stored.claims()
    stored.add(
        post("b", REWORDED, other, match(), label="refuted", at=2),
        post("c", "The town is under water, the dam burst.", other, label="refuted", at=3),
        post("d", "Has it?", match(stance="unclear"), at=4),
        post("e", "It did not burst.", match(stance="disputes"), label="low_risk", at=5),
    )
    (claim,) = stored.claims()
    assert (claim.claim_id, claim.text, claim.copies, claim.reach) == (first.claim_id, DAM, 4, 5)


def test_a_claim_keeps_its_id_when_a_fact_check_comes(stored):
    stored.add(post("early"))
    (before,) = stored.claims()
    stored.add(post("late", DAM, match(), label="refuted", at=5), post("other", REWORDED, match(), at=6))
    assert [(claim.claim_id, claim.copies) for claim in stored.claims()] == [(before.claim_id, 3)]


def test_a_post_with_two_rumours_or_a_listed_image_does_not_join_what_is_apart(stored):
    lemons, listed = match("lemons", claim=LEMONS), match("list", "unclear", LISTED_IMAGE, via="image")
    stored.add(
        post("both", f"{DAM} {LEMONS}", match(), lemons, label="refuted"),
        post("dam", DAM, match(), label="refuted", at=2),
        post("lemons", LEMONS, lemons, label="refuted", at=3),
        post("one", "Look", listed, claim=""),
        post("two", "Wow", listed, claim=""),
    )
    assert sorted(claim.post_ids for claim in stored.claims()) == [
        ("both", "dam"),
        ("lemons",),
        ("one",),
        ("two",),
    ]
    stored.add(decision("real", 10, claim_id=stored.history("dam").claim_id))
    assert stored.decided("dam", "both") == {"dam": "real", "both": None}, (
        "the other rumour still needs a person"
    )


def test_a_decision_on_a_claim_covers_those_that_spread_it_now_and_later_and_undo_restores_the_queue(stored):
    stored.add(
        *(post(f"copy-{n}", DAM, match(), label="refuted") for n in range(30)),
        post("unclear", "Did it?", match(stance="unclear")),
        post("denial", "It did not.", match(stance="disputes"), label="low_risk"),
        decision("real", 5, post_id="copy-0"),
    )
    before = stored.items()
    assert len(before) == 30, "a decision on one post covers that post alone"

    id = before[0].claim_id
    stored.add(
        decision("fake", 10, claim_id=id, moderator="m7"),
        post("later", REWORDED, own_match(id), label="refuted", at=12),
    )
    assert stored.queued() == ["unclear"]
    assert stored.decided("copy-0", "copy-1", "later", "denial") == {
        "copy-0": "real",
        "copy-1": "fake",
        "later": "fake",
        "denial": None,
    }
    history = stored.history("later")
    assert [(each.inherited, each.claim_id, each.moderator) for each in history.decisions] == [
        (True, id, "m7")
    ]
    assert (history.queue.decision, history.queue.claim_id) == ("fake", id)

    stored.add(decision(None, 20, claim_id=id, moderator="m8"))
    after = stored.items()
    assert [i.model_copy(update={"reopened_at": None}) for i in after] == before
    assert [item.post_id for item in after if not item.reopened_at] == ["unclear"]
    later = stored.history("later")
    assert (later.label, later.queue.reason, later.decisions) == ("escalated", "undone", ())
    assert [each.moderator for each in later.claim_decisions] == ["m7", "m8"]
    assert stored.due_for_recheck() == {key_of("later")}


@pytest.mark.parametrize(
    ("text", "inherits"),
    [
        ("RT @ann: the marlow dam BURST last night!! https://t.co/x", True),
        (f"{DAM} 🙄", False),
        (f'"{DAM}"', False),
        (f"{DAM} Really?", False),
        ("The Marlow Dam, burst last night", False),
        ("tHe MaRlOw DaM bUrSt LaSt NiGhT", False),
    ],
)
def test_without_a_fact_check_only_the_bare_words_inherit_and_the_rest_is_checked_again(
    stored, text, inherits
):
    stored.add(post("first"), post("other", text, claim=DAM, at=2))
    (claim,) = stored.claims()
    stored.add(decision("fake", 10, claim_id=claim.claim_id))
    assert stored.queued() == ["other"] * (not inherits)
    assert key_of("other") in stored.due_for_recheck()


def test_a_check_that_was_skipped_does_not_undo_what_a_post_inherited(stored):
    stored.add(events := post("p", REWORDED, match(), label="refuted"))
    stored.add(decision("fake", 10, claim_id=stored.history("p").claim_id))
    stored.add(
        verdict(events[0], REWORDED, match(stance=None), label="unverified", reason="over_budget", at=11)
    )
    assert stored.decided("p") == {"p": "fake"}


def test_a_dismissed_post_without_a_claim_does_not_come_back_as_a_copy(stored):
    stored.add(post("first", "Look at this sunset!", claim="", reason="no_claim"))
    stored.add(decision("dismissed", 10, claim_id=stored.history("first").claim_id))
    stored.add(
        post("copy", "Look at this sunset", claim="", at=11),
        post("other", "Look at this dog!", claim="", at=11),
    )
    assert stored.queued() == ["other"]


def test_the_first_releases_events_inherit_too(stored):
    old = checked(screened("p"), 1).model_copy(update={"matches": (match("d1", None, None),)})
    stored.add(old)
    (claim,) = stored.claims()
    stored.add(decision("real", 10, claim_id=claim.claim_id))
    assert (claim.text, stored.decided("p")) == ("The bridge fell.", {"p": "real"})


@pytest.mark.parametrize("seed", range(4))
def test_any_order_and_any_repeats_give_the_same_queue_and_counts(stored, seed):
    stored.add(post("founder", DAM, match(), label="refuted"))
    id, chance, records, expected = (
        stored.history("founder").claim_id,
        random.Random(seed),
        [],
        {"founder": "refuted"},
    )
    records += [
        decision("fake", 40, claim_id=id),
        decision("real", 41, claim_id=id),
        decision(None, 42, claim_id=id),
    ]
    for number in range(40):
        for version in range(chance.randint(1, 3)):
            label = chance.choice(["low_risk", "refuted", "unverified", "supported", "retracted"])
            is_checked = label not in {"low_risk", "retracted"}
            records += (
                post(f"p{number}", DAM, match(), label=label, at=3 * version)
                if is_checked
                else [screened(f"p{number}", 3 * version, label)]
            )
            if expected.get(f"p{number}") != "retracted":
                expected[f"p{number}"] = label
    records += [*chance.sample(records, 30), *(decision("fake", 30, post_id=f"p{n}") for n in range(5))]
    chance.shuffle(records)
    for start in range(0, len(records), 7):
        stored.add(*records[start : start + 7])

    decided = {f"p{n}" for n in range(5)}
    assert stored.queued() == sorted(
        p for p, label in expected.items() if label in {"refuted", "unverified"} and p not in decided
    )
    counts = {label: list(expected.values()).count(label) for label in expected.values()}
    for since in minute(-200), minute(0):
        assert stored.read(make_report, Period(since, None)).posts.by_label == counts


@pytest.mark.parametrize("label", ["real", "dismissed"])
def test_clearing_a_claim_clears_the_post_that_was_shown_but_none_that_says_more(stored, label):
    shown = f"BREAKING: {DAM} Share this!"
    stored.add(post("shown", shown, claim=DAM), post("copy", shown, claim=DAM, at=1))
    id = stored.history("shown").claim_id
    stored.add(decision(label, 5, claim_id=id))
    ours = own_match(id, rating=RATINGS[label])
    stored.add(
        post("reworded", REWORDED, ours, label="supported", at=6),
        post("more", f"{DAM} {LEMONS}", ours.model_copy(update={"says_more": True}), at=6),
        post("unread", REWORDED + "!", ours, reason="unread_image", at=6),
    )
    assert stored.queued() == ["more", "unread"]
    assert set(stored.decided("shown", "copy", "reworded").values()) == {label}


def test_a_post_that_only_asks_is_left_to_a_person_whatever_its_stance_was_read_as(stored):
    stored.add(post("asks", "Has the Marlow Dam burst? 😮", match(), label="refuted"))
    stored.add(post("tells", f"{DAM} Why does no one say so?", match(), label="refuted"))
    stored.add(decision("fake", 5, claim_id=stored.history("asks").claim_id))
    assert stored.queued() == ["asks"]


def test_a_decision_that_comes_to_stand_again_is_no_repeat_to_a_receiver(stored):
    stored.add(events := post("p", DAM, match(), label="refuted"))
    steps, told = [decision("fake", 5, claim_id=stored.history("p").claim_id)], []
    steps += [decision("real", 6, post_id="p"), decision(None, 7, post_id="p")]
    steps += [
        verdict(events[0], DAM, match(stance=stance), label="unverified", at=at)
        for at, stance in ((8, "unclear"), (9, "spreads"))
    ]
    steps += [post("p", REWORDED, match(stance="unclear"), at=10), post("p", DAM, match(), at=12)]
    steps += [screened("p", 14, "retracted"), decision("real", 15, post_id="p")]
    for step in steps:
        stored.add(step)
        told.append(stored.history("p").queue)
    assert [getattr(each, "decision", "queued") for each in told] == [
        "fake",
        "real",
        "fake",
        "queued",
        "fake",
        "queued",
        "fake",
        None,
        "real",
    ]
    assert len({each.change_id for each in told}) == len(told)
