from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.core.erasure import Erasure
from streams.core.fields import key_of
from streams.trends import clusters
from streams.trends.window import Window
from tests.trends.sightings import HOUR, NOW, sighting, told


def filled(*sightings):
    window = Window(6 * HOUR)
    window.add(sightings, NOW)
    return window


def authors_with(window, id, kind="words"):
    return sum(len(cluster.authors) for cluster in window.clusters[kind].of_post(key_of(id)))


@given(st.lists(st.tuples(st.integers(0, 25), st.sampled_from(["dam", "bank", "flu", None])), max_size=60))
def test_each_post_counts_once_by_its_last_record_and_the_kept_posts_are_those_with_company(records):
    window, kept = Window(6 * HOUR), {}
    for number, claim in records:
        window.add([sighting(str(number), claim)], NOW)
        kept |= dict(window.take_changed_posts())
    last = dict(records)
    tellers = Counter(filter(None, last.values()))
    assert {n: authors_with(window, str(n)) for n in last} == {n: tellers[claim] for n, claim in last.items()}
    shared = {key_of(str(n)) for n, claim in last.items() if tellers[claim] > 1}
    assert {post for post, its in kept.items() if its} >= shared
    assert len(window.clusters["words"]) == len(tellers)


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 15)), min_size=30, max_size=150))
def test_the_clusters_are_the_same_whether_posts_come_together_or_one_at_a_time(records):
    sightings = [sighting(str(n), f"claim {claim}", picture=f"photo {claim % 7}") for n, claim in records]
    together, apart = filled(*sightings), filled()
    for each in sightings:
        apart.add([each], NOW)
    for kind in "words", "picture":
        assert [authors_with(together, str(n), kind) for n, _ in records] == [
            authors_with(apart, str(n), kind) for n, _ in records
        ]


def test_an_author_counts_once_and_cannot_push_the_others_out(monkeypatch):
    monkeypatch.setattr(clusters, "MOST_POSTS", 10)
    window = filled(*told("dam", 3), *told("dam", 50, first=3, author="loud"))
    assert authors_with(window, "dam-0") == 4


def test_copies_of_a_picture_are_gathered_whatever_is_written_beside_them():
    window = filled(*(sighting(f"p{n}", f"caption {n}", picture=f"photo {n % 2}") for n in range(8)))
    assert (authors_with(window, "p0", "picture"), authors_with(window, "p0")) == (4, 1)


def test_posts_are_forgotten_with_the_window():
    window = filled(
        *told("dam", 3, at=NOW - 5 * HOUR), *told("dam", 2, 3), *told("old", 2, at=NOW - 7 * HOUR)
    )
    assert (authors_with(window, "dam-4"), authors_with(window, "old-0")) == (5, 0)
    window.expire(NOW + 2 * HOUR)
    assert authors_with(window, "dam-4") == 2
    window.expire(NOW + 7 * HOUR)
    assert not any(its for _, its in window.take_changed_posts())
    assert not len(window.clusters["words"])


def test_the_posts_of_a_backlog_count_from_when_they_were_screened():
    window = filled(*(each.model_copy(update={"seen_at": NOW - 7 * HOUR}) for each in told("dam", 3)))
    window.expire(NOW + 5 * HOUR)
    assert authors_with(window, "dam-0") == 3


@given(st.permutations(range(3)))
def test_a_deleted_post_does_not_count_again_when_its_record_is_repeated(minutes):
    created, deleted, repeated = (NOW - minute * HOUR / 60 for minute in minutes)
    window = filled(
        *told("dam", 2),
        sighting("mine", "dam", at=created),
        sighting("mine", at=deleted).model_copy(update={"is_deleted": True}),
        sighting("mine", "dam", at=repeated),
    )
    assert authors_with(window, "dam-0") == 2


@pytest.mark.parametrize(("kind", "id"), [("post", "mine"), ("author", "me"), ("account", "me")])
def test_an_erasure_holds_whether_it_is_read_before_the_post_or_after(kind, id):
    mine = sighting("mine", "dam", author="me", at=NOW - HOUR)
    window = filled(*told("dam", 2), mine)
    window.erase([Erasure.of(kind, id)])
    assert dict(window.take_changed_posts())[mine.post] is None
    window.add([mine], NOW)
    assert authors_with(window, "dam-0") == 2


def test_unrelated_posts_are_capped_and_push_out_no_shared_cluster(monkeypatch):
    monkeypatch.setattr(clusters, "_MOST_OF_ONE_AUTHOR", 50)
    monkeypatch.setattr(clusters, "_MOST_OF_SEVERAL", 5)
    window = filled(*told("dam", 2), *(sighting(str(n), f"claim {n}") for n in range(300)))
    assert (len(window.clusters["words"]), authors_with(window, "dam-0")) == (51, 2)
