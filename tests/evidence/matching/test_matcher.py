import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.app.evidence import open_evidence
from streams.core.evidence import FactCheck
from streams.evidence.matching.wording import Wording
from streams.settings import Settings

HINDI = "सरकार ने सभी किसानों का कर्ज माफ करने की घोषणा की है"
CHECKS = [
    FactCheck(
        id="shark", claim="A photo shows a shark swimming on a flooded highway in Houston.", rating="False"
    ),
    FactCheck(
        id="lemon", claim="Drinking hot lemon water cures cancer.", title="Does lemon water cure cancer?"
    ),
    FactCheck(id="moon", claim="NASA admitted that the Moon landings were filmed in a studio."),
    FactCheck(id="swift", claim="Taylor Swift said that the Statue of Liberty should be taken down."),
    FactCheck(id="loans", claim=HINDI),
]
SHARK = "OMG there's a shark swimming down the highway in Houston!! #HoustonFlood https://t.co/x1"
DIARY = " ".join(f"On day {n} we walked {n % 17} miles and had soup at the inn." for n in range(900))


@pytest.fixture
def index(evidence_store):
    evidence_store.update(CHECKS)
    return evidence_store.current()


def ids(candidates):
    return [candidate.fact_check.id for candidate in candidates]


def matched(index, text):
    return ids(index.matcher.covering([("text", text)]))


def test_copies_of_a_post_are_matched_once_for_each_version_of_the_evidence(evidence_store, index):
    first, copy = (
        index.matcher.screen([("text", text)]) for text in [SHARK, f"@anna {SHARK.replace('x1', 'y2')}"]
    )
    assert first
    assert copy[0].excerpt is first[0].excerpt
    evidence_store.update(remove=["shark"])
    assert matched(evidence_store.current(), SHARK) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (SHARK, "shark"),
        ("my aunt swears that hot water with lemon will cure your cancer", "lemon"),
        ("#HotLemonWaterCuresCancer", "lemon"),
        ("#hotlemonwatercurescancer", "lemon"),
        ("La NASA admitió que los alunizajes se filmaron en un estudio", "moon"),
        ("The government has announced that it will waive the loans of all farmers", "loans"),
        ("大家注意，喝热柠檬水能治好癌症", "lemon"),
        (f"बड़ी खबर: {HINDI}", "loans"),
        (f"{DIARY} They say that drinking hot lemon water cures cancer. {DIARY}", "lemon"),
    ],
    ids=[
        "retold",
        "reworded",
        "a hashtag",
        "one in small letters",
        "es",
        "from hi",
        "zh",
        "hi",
        "in a long text",
    ],
)
def test_a_post_that_spreads_a_checked_claim_matches(index, text, expected):
    assert matched(index, text) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        "Lovely lemon cake at the new cafe this morning",
        "We saw a shark at the aquarium today",
        "Taylor Swift",
        "आज दिल्ली में मौसम बहुत अच्छा है और हम सब शाम को पार्क में घूमने जा रहे हैं",
        DIARY,
        "a" * 100_000,
        "&#" + "9" * 5000,
        "half an emoji \ud83d",
        "https://example.org @someone 😀",
        "",
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_other_posts_do_not_match_even_though_some_fact_check_is_nearest(index, text):
    assert matched(index, text) == []


def test_a_score_does_not_depend_on_the_other_fact_checks(evidence_store, index):
    post = [("text", SHARK)]
    alone = index.matcher.nearest(post, 1)
    evidence_store.update(
        FactCheck(id=f"road-{n}", claim=f"Highway {n} in Houston has a toll.") for n in range(60)
    )
    assert evidence_store.current().matcher.nearest(post, 1) == alone


def test_the_screen_the_second_look_and_the_ranking_give_the_same_scores(index):
    post = [("text", SHARK)]
    [screened], [covering], nearest = (
        index.matcher.screen(post),
        index.matcher.covering(post),
        index.matcher.nearest(post, 3),
    )
    assert nearest[0] == (covering, screened.score)
    assert covering.score > 0.5 > nearest[1][0].score >= nearest[2][0].score


def test_the_matched_part_is_the_sentence_with_the_claim_wherever_it_stands(index):
    claim = "Hot lemon water cures cancer."
    [found] = index.matcher.covering([("text", f"{DIARY} {claim} {DIARY[:9000].replace('soup', 'tea')}")])
    assert (found.excerpt.text, found.excerpt.is_whole_post) == (claim, False)
    assert f"at the inn. {claim} On day" in found.excerpt.context


def test_copies_from_an_open_source_do_not_crowd_out_a_trusted_fact_check(evidence_store, index):
    evidence_store.update(FactCheck(id=n, claim=SHARK, from_open_source=True) for n in range(50))
    assert "shark" in matched(evidence_store.current(), SHARK)


def test_match_threshold_is_the_least_score_of_a_match(index):
    [(found, screen_score)] = index.matcher.nearest([("text", SHARK)], 1)
    for change, expected in (-1e-6, ["shark"]), (1e-6, []):
        threshold = min(found.score, screen_score) + change
        assert matched(open_evidence(Settings(match_threshold=threshold)).current(), SHARK) == expected


@given(st.text(), st.text())
def test_shared_wording_is_a_share_and_has_no_direction(one, other):
    one, other = Wording.of(one), Wording.of(other)
    assert 0 <= one.shared_with(other)[0] == other.shared_with(one)[0] <= 1


def test_matching_does_not_import_torch(index):
    assert matched(index, SHARK)
    script = f"""
import sys
from streams.app.evidence import Settings, open_evidence
assert open_evidence(Settings()).current().matcher.covering([("text", {SHARK!r})])
print("torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
