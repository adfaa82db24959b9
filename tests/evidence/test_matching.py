import subprocess
import sys
from datetime import UTC, datetime

import pytest

from streams.core.evidence import FactCheck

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


def july(year):
    return datetime(year, 7, 1, tzinfo=UTC)


def matched(index, text):
    return [match.id for match in index.match([text])[0]]


def test_copies_of_a_post_are_matched_once_for_each_version_of_the_evidence(evidence_store, index):
    first, copy = index.match([SHARK, f"@anna {SHARK.replace('x1', 'y2')}"])
    assert first
    assert copy is first
    evidence_store.update(remove=["shark"])
    assert matched(evidence_store.current(), SHARK) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (SHARK, "shark"),
        ("my aunt swears that hot water with lemon will cure your cancer", "lemon"),
        ("#HotLemonWaterCuresCancer", "lemon"),
        (f"बड़ी खबर: {HINDI}", "loans"),
        (f"{DIARY} They say that drinking hot lemon water cures cancer. {DIARY}", "lemon"),
    ],
    ids=["retold", "reworded", "a hashtag", "word for word in a script the models lack", "in a long text"],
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
    assert index.covering(text) == []


def test_a_score_depends_neither_on_batch_mates_nor_on_the_other_fact_checks(evidence_store, index):
    [alone] = index.match([SHARK])
    assert index.match(["Good morning", SHARK, "Lemon water cures cancer"])[1] == alone
    evidence_store.update(
        FactCheck(id=f"road-{n}", claim=f"Highway {n} in Houston has a toll.") for n in range(60)
    )
    assert evidence_store.current().match([SHARK]) == [alone]


def test_the_verifier_finds_what_the_screen_matched_and_the_rest_ranks_below(index):
    [[match]] = index.match([SHARK])
    [(fact_check, score)] = index.covering(SHARK)
    assert fact_check.as_match(score) == match
    nearest = index.nearest(SHARK, 3)
    assert nearest[0] == (fact_check, score)
    assert nearest[0][1] > 0.5 > nearest[1][1] >= nearest[2][1]


def test_of_look_alikes_the_one_from_the_posts_time_ranks_first_but_an_old_one_still_matches(evidence_store):
    evidence_store.update(
        CHECKS[0].model_copy(update={"id": str(year), "published": july(year)}) for year in (2011, 2017)
    )
    index = evidence_store.current()
    assert [index.nearest(SHARK, 1, july(year))[0][0].id for year in (2012, 2018)] == ["2011", "2017"]
    assert matched(index, SHARK) == ["2011", "2017"]


def test_matching_does_not_import_torch(index):
    assert matched(index, SHARK)
    script = f"""
import sys
from streams.app.evidence import Settings, open_evidence
assert open_evidence(Settings()).current().match([{SHARK!r}])[0]
print("torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
