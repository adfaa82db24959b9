"""Raising trends, and what the queue makes of them, on each database."""

import asyncio

import pytest
from sqlalchemy import select

from streams.core.erasure import Erasure
from streams.core.fields import key_of
from streams.database.tables import retries, trend_posts
from streams.queue.claim_store import load_claims
from streams.trends.raising import default_threshold
from streams.trends.store import TrendStore
from tests.queue.stored import DAM, decision, match, post, verdict
from tests.trends.sightings import HOUR, NOW, Counting, sighting, told

WORDINGS = {f"dam-{n}": f"The dam has burst, says neighbour {n}." for n in range(6)}


def examples(stored):
    """Those that are still to be checked, the most typical first."""
    due = (
        select(retries.c.post)
        .filter_by(cause="spreading")
        .join(trend_posts, trend_posts.c.post == retries.c.post)
    )
    keys = stored.read(lambda c: c.scalars(due.order_by(trend_posts.c.is_most_typical.desc())).all())
    return [id for key in keys for id in WORDINGS if key_of(id) == key]


def raise_dam(stored):
    counting = Counting(stored.database)
    counting.add(*(sighting(id, "dam", text=text) for id, text in WORDINGS.items()))
    stored.add([post(id, text)[0].model_copy(update={"label": "low_risk"}) for id, text in WORDINGS.items()])
    return counting


def check(stored, id, trend, *matches, label="unverified", at=5):
    first = post(id, WORDINGS[id])[0].model_copy(update={"trend": trend, "cause": "spreading"})
    stored.add(verdict(first, WORDINGS[id], *matches, label=label, at=at))


def test_only_a_claim_or_a_picture_that_enough_authors_share_is_raised(database):
    counting = Counting(database)
    counting.add(
        *told("claim", 5),
        *told("few", 4),
        *told("greeting", 50, worthiness=0.4),
        *told("subject", 50, noise=0.97),
        *(sighting(f"picture-{n}", picture="shark") for n in range(5)),
    )
    names = ["claim", "few", "greeting", "subject", "picture"]
    assert [name for name in names if counting.trend_of(f"{name}-0")] == ["claim", "picture"]


def test_the_threshold_serves_a_small_server_and_a_large_one():
    assert list(map(default_threshold, [0, 200, 5000, 10**6, 10**9])) == [5, 5, 21, 300, 1000]


def test_the_cap_takes_the_fastest_and_lets_another_through_a_day_later(database):
    counting, sizes = Counting(database, per_day=2), {"slow": 6, "fast": 9, "fastest": 12}
    counting.add(
        *told("stale", 20, at=NOW - 3 * HOUR), *(each for c, n in sizes.items() for each in told(c, n))
    )
    assert [name for name in [*sizes, "stale"] if counting.trend_of(f"{name}-0")] == ["fast", "fastest"]
    counting.add(*told("next", 5, at=NOW + 25 * HOUR), now=NOW + 25 * HOUR)
    assert counting.trend_of("next-0")


def test_words_and_their_picture_are_one_trend_and_so_is_a_cluster_that_is_found_again(database):
    counting, again = Counting(database), Counting(database)
    counting.add(*told("shark", 6, picture="shark"))
    again.add(*told("shark", 7))
    trends = {c.trend for its in counting.window.clusters.values() for c in its.of_post(key_of("shark-0"))}
    assert trends == {again.trend_of("shark-6")} != {None}


def test_a_trend_is_one_claim_with_the_posts_that_were_queued_for_their_risk(stored):
    stored.add(post("dam-9", "Is it the dam?", risk=0.9), post("risky", "The mayor has fled.", risk=0.99))
    counting = raise_dam(stored)
    trend, chosen = counting.trend_of("dam-0"), examples(stored)
    counting.add(sighting("dam-9", "dam", text="Is it the dam?"))
    check(stored, chosen[1], trend, at=4)
    check(stored, chosen[0], trend, match("other", "unclear", "A dam in Peru burst."))
    check(stored, chosen[2], trend)
    claim, other = stored.claims()
    assert (claim.claim_id, claim.text, claim.reach, claim.growth) == (trend, WORDINGS[chosen[0]], 7, 7)
    assert (sorted(claim.post_ids), len(claim.examples)) == ([*sorted(chosen), "dam-9"], 3)
    assert (other.post_id, other.growth, examples(stored)) == ("risky", None, [])

    stored.add(decision("dismissed", 10, claim_id=trend))
    assert stored.queued() == ["dam-9", "risky"], "the moderator was shown only the examples"


def test_calling_a_trend_fake_covers_no_other_wording_before_its_stance_is_read(stored):
    trend = raise_dam(stored).trend_of("dam-0")
    for id in (chosen := examples(stored)):
        check(stored, id, trend)
    stored.add(decision("fake", 10, claim_id=trend))
    assert stored.queued() == sorted(chosen[1:])
    assert stored.due_for_recheck() == set(map(key_of, chosen))


def test_an_example_that_spreads_a_known_claim_joins_that_and_a_supported_one_is_not_queued(stored):
    trend = raise_dam(stored).trend_of("dam-0")
    first, second, _ = examples(stored)
    check(stored, first, trend, match(), label="refuted")
    check(stored, second, trend, label="supported")
    assert [(claim.text, claim.post_ids) for claim in stored.claims()] == [(DAM, (first,))]


@pytest.mark.parametrize("change", ["erased", "deleted", "edited", "private"])
def test_an_example_that_goes_is_replaced_and_no_longer_words_the_claim_or_counts(stored, change):
    trend, (first, *others) = raise_dam(stored).trend_of("dam-0"), examples(stored)
    for id in first, *others:
        check(stored, id, trend)
    later = post(first, "Never mind.", at=7)[0].model_copy(update={"label": "low_risk"})
    changes = {"deleted": {"label": "retracted"}, "private": {"label": "unscored", "is_private": True}}
    stored.add(
        Erasure.of("post", first) if change == "erased" else later.model_copy(update=changes.get(change))
    )
    (claim,), (replacement,) = stored.claims(), examples(stored)
    assert replacement not in [first, *others]
    assert (claim.text in map(WORDINGS.get, others), claim.growth) == (True, 5)
    assert (WORDINGS[first] in stored.everything()) == (change in {"edited", "private"})


@pytest.mark.parametrize("label", ["fake", "real"])
def test_a_decided_trend_gets_no_new_example_and_no_other_wording(stored, label):
    counting = raise_dam(stored)
    trend, (first, second, third) = counting.trend_of("dam-0"), examples(stored)
    check(stored, first, trend)
    check(stored, second, trend)
    stored.add(decision(label, 10, claim_id=trend), Erasure.of("post", first))
    check(stored, third, trend, at=11)
    counting.add(*told("dam", 3, first=6))
    assert (examples(stored), stored.read(load_claims, [trend])[trend].text) == ([], None)


def test_a_trend_whose_decision_is_undone_replaces_its_examples_and_its_wording_again(stored):
    trend, (first, second, third) = raise_dam(stored).trend_of("dam-0"), examples(stored)
    for id in first, second, third:
        check(stored, id, trend)
    stored.add(decision("real", 10, claim_id=trend), Erasure.of("post", third))
    assert examples(stored) == []
    stored.add(decision(None, 11, claim_id=trend))
    assert len(examples(stored)) == 1
    stored.add(post(first, "Never mind.", at=12)[0].model_copy(update={"label": "low_risk"}))
    assert (len(examples(stored)), stored.claims()[0].text) == (2, WORDINGS[second])


def test_a_claim_is_found_among_many_posts_on_its_subject_and_stays_apart_from_them(database):
    counting = Counting(database)
    counting.add(*told("water", 200, noise=0.97))
    copy = sighting("rumour", "water", noise=0.9)
    for n in range(8):
        counting.add(copy.model_copy(update={"post": key_of(f"copy-{n}")}))
    assert counting.trend_of("copy-7")
    assert not any(counting.trend_of(f"water-{n}") for n in range(200))


@pytest.mark.parametrize("end", ["real", "fake", "supported", "known"])
def test_a_closed_trend_does_not_hide_another_claim_on_its_subject(stored, end):
    counting = raise_dam(stored)
    trend, variant = counting.trend_of("dam-0"), sighting("sabotage", "dam", noise=1.1)

    def tell(*numbers):
        counting.add(*(variant.model_copy(update={"post": key_of(f"sabotage-{n}")}) for n in numbers))

    tell(*range(5))
    assert counting.trend_of("sabotage-0") == trend
    for id in examples(stored):
        label = {"supported": "supported", "known": "refuted"}.get(end, "unverified")
        check(stored, id, trend, *[match()] * (end == "known"), label=label)
    if end in {"real", "fake"}:
        stored.add(decision(end, 10, claim_id=trend))
    tell(5)
    other = counting.trend_of("sabotage-0")
    tell(6)
    counting.add(*told("dam", 10, first=6))
    assert other not in {None, trend}
    assert {counting.trend_of(f"sabotage-{n}") for n in range(7)} == {other}
    assert {counting.trend_of(f"dam-{n}") for n in range(16)} == {trend}

    restarted = Counting(stored.database)
    restarted.add(*(sighting(f"dam-{n}", "dam") for n in range(16)))
    assert restarted.trend_of("dam-0") == trend
    used = asyncio.run(TrendStore(stored.database, HOUR).raised_since(NOW - HOUR))
    assert used == (2 if end in {"real", "fake"} else 1), "only what moderators read uses the cap"


def test_a_rumour_that_pauses_for_longer_than_the_window_is_the_same_trend(database):
    counting = Counting(database)
    counting.add(*told("dam", 5))
    trend = counting.trend_of("dam-0")
    counting.add(now=NOW + 7 * HOUR)
    counting.add(*told("dam", 5, first=5, at=NOW + 7 * HOUR), now=NOW + 7 * HOUR)
    assert (counting.trend_of("dam-0"), counting.trend_of("dam-9")) == (None, trend)


def test_a_rumour_is_not_hidden_by_a_picture_that_was_raised_without_it(stored):
    counting = Counting(stored.database)
    counting.add(*(sighting(f"logo-{n}", picture="logo") for n in range(5)))
    logo = counting.trend_of("logo-0")
    counting.add(*told("dam", 5, picture="logo"), *told("bank", 5, picture="logo"))
    assert counting.trend_of("dam-0") == counting.trend_of("bank-0") == logo
    counting.add(*told("dam", 5, first=5))
    stored.add(decision("dismissed", 10, claim_id=logo))
    counting.add(*told("bank", 1, first=5, picture="logo"))
    assert len({logo, counting.trend_of("dam-0"), counting.trend_of("bank-0")}) == 3
