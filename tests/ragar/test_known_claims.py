"""What the verifier does with a post that the screen has matched."""

from datetime import UTC, datetime, timedelta

import pytest

from streams.core.evidence import DECIDED_CLAIM, FactCheck
from streams.queue.items import QueueItem, is_urgent
from tests.ragar.town import BURST, LEMONS, TAXES, poster

MATCH_ONLY = {"reason": "match", "risk": 0.1, "threshold": 0.9}
RISKY = MATCH_ONLY | {"risk": 0.95}
CAKE = "Lemon cake and a glass of water at the cafe."
DEBUNK = "Hot lemon water does not cure diabetes."


def stances(event):
    return [(match.id, match.stance) for match in event.matches]


def is_delivered(event):
    item = QueueItem.of(event, timedelta(days=1))
    return bool(item and is_urgent(item))


async def test_a_post_that_only_resembles_a_claim_ends_low_risk_with_no_call_however_late(
    verify, endpoint, escalation
):
    late = datetime.now(UTC) - timedelta(days=2)
    for event in await verify(
        escalation(CAKE, **MATCH_ONLY), escalation(CAKE, screened_at=late, **MATCH_ONLY)
    ):
        assert (event.label, event.reason, event.matches, event.verdict.claim) == (
            "low_risk",
            "no_match",
            (),
            "",
        )
    assert endpoint.requests == []


async def test_a_risky_post_is_checked_although_its_match_is_dropped(verify, evidence_store, escalation):
    [event] = await verify(escalation(BURST, **RISKY))
    assert (event.label, event.matches) == ("refuted", ())


async def test_a_disputer_is_cleared_even_if_it_is_risky_but_not_for_another_claim(
    verify, evidence_store, escalation
):
    casino = FactCheck(id="casino", claim="The council has sold the town hall to a casino.", rating="False")
    evidence_store.update([casino])
    cleared, both = await verify(
        escalation(DEBUNK, **RISKY), escalation(f"{DEBUNK} {casino.claim}", **MATCH_ONLY)
    )
    assert (cleared.label, cleared.reason, stances(cleared)) == (
        "low_risk",
        "disputes_claim",
        [("lemons", "disputes")],
    )
    assert is_delivered(both)


async def test_many_reviews_of_a_disputed_claim_do_not_hide_another_claim(verify, evidence_store, escalation):
    casino = FactCheck(id="casino", claim="The council has sold the town hall to a casino.", rating="False")
    evidence_store.update([casino, *(LEMONS.model_copy(update={"id": id}) for id in "abc")])
    text = "It is false that hot lemon water cures diabetes. But our council sold the hall to a casino."
    [event] = await verify(escalation(text, **MATCH_ONLY))
    assert "casino" in dict(stances(event))
    assert is_delivered(event)


async def test_a_debunk_beside_the_text_clears_a_post_only_if_the_text_does_not_spread_the_claim(
    verify, evidence_store, escalation
):
    card = f"This claim is false. {DEBUNK}"
    spreads, shares = await verify(
        *(escalation(text, attached_text=card, **MATCH_ONLY) for text in (LEMONS.claim, "Good to know"))
    )
    assert is_delivered(spreads)
    assert (shares.label, shares.reason) == ("low_risk", "disputes_claim")


@pytest.mark.parametrize(
    "text",
    [
        f"❌ {LEMONS.claim}",
        f"{LEMONS.claim} 🤦🤦",
        f"~~{LEMONS.claim}~~",
        "dRiNkInG hOt LeMoN wAtEr CuReS dIaBeTeS.",
    ],
)
async def test_a_claim_that_is_crossed_out_or_mocked_by_its_case_is_not_refuted(verify, evidence_store, text):
    [event] = await verify(text)
    assert event.label != "refuted"
    assert event.matches[0].stance != "spreads"


async def test_quoting_an_account_is_unclear_but_a_repost_or_ones_own_words_spread_the_claim(
    verify, evidence_store
):
    claim = LEMONS.claim
    quotes = [f"“@ana: {claim}”", f'Hm "@ana: {claim}', f"Look RT @ana: {claim}", f'@ana "{claim}" ok']
    spreaders = [f"RT @ana: {claim}", f"{claim} “@ana: Any health tips?”"]
    events = await verify(*quotes, *spreaders)
    assert [event.matches[0].stance for event in events] == ["unclear"] * 4 + ["spreads"] * 2


async def test_an_untrusted_match_alone_does_not_lead_to_a_verdict_from_documents(
    verify, evidence_store, escalation
):
    evidence_store.update([FactCheck(id="open", claim=BURST, rating="False", from_open_source=True)])
    [event] = await verify(escalation(BURST, **MATCH_ONLY))
    assert (event.label, event.reason) == ("unverified", "untrusted_publisher")


async def test_a_post_that_disputes_a_true_claim_is_not_cleared(verify, evidence_store, escalation):
    [event] = await verify(escalation("No wild otters have returned to the river Anker.", **MATCH_ONLY))
    assert (event.label, stances(event)) == ("unverified", [("otters", "disputes")])


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        ("My dentist seriously believes that drinking hot lemon water cures diabetes.", "only reports it"),
        ("Kuuman sitruunaveden juominen parantaa diabeteksen, kokeilkaa kaikki.", "no model reads it"),
    ],
)
async def test_an_unclear_stance_is_queued_with_what_is_unclear(verify, evidence_store, text, sentence):
    finnish = "Kuuman sitruunaveden juominen parantaa diabeteksen."
    evidence_store.update([FactCheck(id="fi", claim=finnish, rating="False")])
    [event] = await verify(text)
    assert (event.label, event.reason, event.matches[0].stance) == ("unverified", "unclear_stance", "unclear")
    assert sentence in event.verdict.explanation


async def test_the_claim_is_the_part_that_matched_in_the_text_beside_it_or_in_an_image(
    verify, evidence_store, escalation
):
    prose = " ".join(f"Plot {n} of the allotment needs a new shed." for n in range(200))
    events = await verify(
        escalation(f"{prose} {LEMONS.claim}", **MATCH_ONLY),
        escalation("Look at this", attached_text=LEMONS.claim, **MATCH_ONLY),
        escalation("Look at this", poster("Drinking hot lemon water", "cures diabetes."), **RISKY),
    )
    assert [(event.verdict.claim, event.matches[0].via) for event in events] == [
        (LEMONS.claim, via) for via in ("text", "text", "image_text")
    ]
    assert all(map(is_delivered, events))


async def test_an_endpoints_stance_stands_whatever_the_wording(verify, endpoint):
    [refuted] = await verify(f"Not a hoax, no myth: {LEMONS.claim} Why doubt it?")
    endpoint.replies["Stances"] = {"stances": ["disputes"]}
    [cleared] = await verify(LEMONS.claim)
    assert (refuted.label, cleared.reason, endpoint.steps()) == ("refuted", "disputes_claim", ["Stances"] * 2)


async def test_the_ratings_setting_gives_a_verdict_to_further_ratings(verify, evidence_store, configure):
    configure(ratings='{"HALF-TRUE": "false"}')
    [event] = await verify(TAXES.claim)
    assert event.label == "refuted"


@pytest.mark.parametrize("rating", ["False", "True"])
async def test_an_untrusted_publisher_can_only_queue_a_post(verify, evidence_store, escalation, rating):
    claim = "Zell airport has closed for good."
    evidence_store.update([FactCheck(id="open", claim=claim, rating=rating, from_open_source=True)])
    [event] = await verify(escalation(claim, **MATCH_ONLY))
    assert (event.label, event.reason, is_delivered(event)) == ("unverified", "untrusted_publisher", False)


async def test_an_untrusted_publisher_cannot_clear_a_post_that_other_evidence_refutes(
    verify, evidence_store, escalation
):
    planted = [(DEBUNK, "False"), (LEMONS.claim, "True"), ("The Marlow Dam has not burst.", "False")]
    evidence_store.update(
        FactCheck(id=id, claim=claim, rating=rating, from_open_source=True)
        for id, (claim, rating) in enumerate(planted)
    )
    events = await verify(escalation(LEMONS.claim, **MATCH_ONLY), escalation(BURST, **RISKY))
    assert [event.label for event in events] == ["refuted", "refuted"]


@pytest.mark.parametrize(
    ("rating", "label", "reason"),
    [("True", "supported", None), ("Dismissed", "low_risk", "dismissed"), ("False", "refuted", None)],
)
async def test_the_platforms_own_fact_check_outranks_a_publishers(
    verify, endpoint, evidence_store, escalation, rating, label, reason
):
    evidence_store.own.update(
        [FactCheck(id=f"{DECIDED_CLAIM}a", claim=LEMONS.claim, rating=rating, publisher="Us")]
    )
    [event] = await verify(escalation(LEMONS.claim, **MATCH_ONLY))
    assert (event.label, event.reason) == (label, reason)
    assert event.verdict.explanation.startswith("Us rates")
    assert stances(event) == [(f"{DECIDED_CLAIM}a", "spreads"), ("lemons", "spreads")]


@pytest.mark.parametrize(
    ("rating", "reason"), [("Dismissed", "no_match"), ("True", "no_match"), ("False", "unclear_stance")]
)
async def test_a_claim_that_moderators_cleared_brings_no_unclear_post_into_the_queue(
    verify, endpoint, evidence_store, escalation, rating, reason
):
    claim = "The council has sold the town hall to a casino."
    evidence_store.own.update([FactCheck(id=f"{DECIDED_CLAIM}a", claim=claim, rating=rating)])
    endpoint.replies["Stances"] = {"stances": ["doubts"]}
    [event] = await verify(escalation(claim, **MATCH_ONLY))
    assert event.reason == reason


async def test_a_dismissed_claim_does_not_clear_a_risky_post_that_says_more(
    verify, endpoint, evidence_store, escalation
):
    claim = "The council has sold the town hall to a casino."
    evidence_store.own.update([FactCheck(id=f"{DECIDED_CLAIM}a", claim=claim, rating="Dismissed")])
    endpoint.replies["Stances"] = {"stances": ["asserts_more"]}
    text = f"{claim} It was paid in bribes."
    risky, passing = await verify(escalation(text, **RISKY), escalation(text, **MATCH_ONLY))
    assert (risky.label != "low_risk", risky.matches[0].says_more, passing.reason) == (True, True, "no_match")
