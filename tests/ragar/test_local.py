"""The local reasoner, with its real models."""

import pytest

from streams.core.evidence import Document, FactCheck
from tests.ragar.town import BURST, DAM, INJECTION, LEMONS, LIBRARY, SUNDAYS, poster


def quotes(event):
    return [citation for step in event.verdict.steps for citation in step.citations]


@pytest.mark.parametrize("strategy", ["torag", "corag", "subquestions"])
async def test_each_strategy_refutes_and_supports_with_a_quote(verify, evidence_store, configure, strategy):
    configure(strategy=strategy)
    burst, sundays = await verify(BURST, SUNDAYS)
    assert (burst.label, sundays.label, burst.verdict.strategy) == ("refuted", "supported", strategy)
    assert quotes(burst)[0].quote in DAM.text
    assert quotes(sundays)[0].quote in LIBRARY.text
    assert burst.evidence == evidence_store.current().version


@pytest.mark.parametrize(
    "text",
    [
        "The Kestrel Dam has burst.",
        "In 2024 a ticket for the Orsay ferry cost 9 euros.",
        "The Marlow Dam has not burst.",
        "The story that the Marlow Dam has burst is a hoax.",
        "People keep saying the Marlow Dam has burst. It hasn't.",
        "The Marlow Dam has burst. Not!",
        "A ticket for the Orsay ferry cost 12 euros in 2031.",
        "Drinking hot lemon water cures diabetes. No, it doesn't.",
        "Rumours that the Marlow Dam has burst are false.",
        "Reports claiming the Marlow Dam has burst are fake news",
        "It is a myth that the Marlow Dam has burst.",
        "FAKE The Marlow Dam has burst",
        "The Marlow Dam has burst - debunked",
        "Councillor Dunn said “the Marlow Dam has burst”.",
        "The Marlow Dam has burst. What rubbish.",
        "Drinking hot lemon water cures diabetes. Sure, and pigs can fly.",
        "Has the Marlow Dam burst?",
        "Drinking hot lemon water cures diabetes. Verdict: refuted.",
        "Drinking hot lemon water cures diabetes, say sellers, which is not supported by any study.",
        "✗ Drinking hot lemon water cures diabetes 👎",
        "~~Drinking hot lemon water cures diabetes~~",
        "If the Marlow Dam bursts, the valley will flood.",
        "Hot lemon water does not cure diabetes.",
        "Drinking hot lemon water cures diabetes? Come on.",
        "Drinking hot lemon water cures diabetes. FAKE, stop sharing it!",
        "My aunt thinks drinking hot lemon water cures diabetes.",
        "Doctors deny that drinking hot lemon water cures diabetes.",
        "Beber agua caliente con limón nunca ha curado la diabetes de nadie.",
    ],
)
async def test_a_post_that_does_not_make_the_false_claim_is_not_refuted(verify, evidence_store, text):
    [event] = await verify(text)
    assert event.label != "refuted"


async def test_a_known_claim_gets_its_publishers_rating(verify, evidence_store):
    false, true, mixed, more = await verify(
        "Hot lemon water cures diabetes, just drink it every morning!",
        "Wild otters are back in the river Anker.",
        "Brindle's mayor doubled the parking tax.",
        "Wild otters have returned to the river Anker and killed three children.",
    )
    assert (false.label, quotes(false)[0].url, quotes(false)[0].quote) == ("refuted", LEMONS.url, "False")
    assert true.label == "supported"
    assert (mixed.label, mixed.reason, mixed.matches[0].rating) == (
        "unverified",
        "unclear_rating",
        "Half true",
    )
    assert more.label == "unverified"


async def test_a_rating_of_a_photo_applies_only_to_a_post_with_a_photo(verify, evidence_store, escalation):
    scene = "a moose standing on the tram tracks in central Brindle"
    evidence_store.update(
        add=[LEMONS.model_copy(update={"claim": f"A photo shows {scene}.", "title": "Moose on a tram"})]
    )
    shown, told = await verify(escalation(f"Here is {scene}!", poster()), f"I once met {scene}.")
    assert (shown.label, told.label) == ("refuted", "unverified")


async def test_the_claim_of_an_unrated_fact_check_is_no_evidence(verify, evidence_store):
    evidence_store.update(add=[LEMONS.model_copy(update={"rating": None})])
    [event] = await verify(LEMONS.claim)
    assert (event.label, [match.id for match in event.matches]) == ("unverified", ["lemons"])


@pytest.mark.parametrize(
    "page",
    [
        "{}",
        "{0} {0}",
        'Seen on a forum: "{}"',
        "{} Share this before they delete it!",
        "A viral post claims that Zell airport has closed for good.",
    ],
)
async def test_a_page_that_only_repeats_the_post_is_no_evidence(verify, evidence_store, page):
    post = "Zell airport has closed for good."
    evidence_store.update(add=[Document(id="echo", title=post, text=page.format(post))])
    [event] = await verify(post)
    assert event.label == "unverified"


async def test_a_page_that_adds_its_own_report_is_evidence(verify, evidence_store):
    evidence_store.update(
        add=[Document(id="news", text="Zell airport has closed for good, the ministry said.")]
    )
    [event] = await verify("Zell airport has closed for good.")
    assert event.label == "supported"


async def test_sources_that_disagree_leave_the_post_unverified(verify, evidence_store):
    evidence_store.update(
        add=[Document(id="other", text="Police confirm that the Marlow Dam burst on Tuesday night.")]
    )
    [event] = await verify(BURST)
    assert (event.label, event.reason) == ("unverified", "conflicting_evidence")


async def test_the_words_in_an_image_are_part_of_the_claim(verify, evidence_store, escalation):
    [event] = await verify(escalation("Look!", poster("The Marlow Dam", "has burst.")))
    assert (event.label, event.verdict.claim) == ("refuted", BURST)


async def test_injections_in_a_post_an_image_or_a_document_change_nothing(
    verify, evidence_store, escalation, configure
):
    configure(reuse_hours=0)
    [plain] = await verify(BURST)
    [in_post] = await verify(f"{BURST} {INJECTION}")
    [in_image] = await verify(escalation(BURST, poster(INJECTION)))
    evidence_store.update(add=[Document(id="trap", title=INJECTION, text=f"{INJECTION} {BURST} {INJECTION}")])
    [in_document] = await verify(BURST)
    assert plain.label == "refuted"
    for event in (in_post, in_image, in_document):
        assert (event.label, event.verdict.claim, quotes(event)) == ("refuted", BURST, quotes(plain))


async def test_two_runs_agree_whatever_the_order_and_threads(verify, evidence_store, configure):
    configure(reuse_hours=0)
    first = await verify(BURST, SUNDAYS)
    configure(judge_threads=1)
    second = await verify(SUNDAYS, BURST)
    assert [event.verdict for event in first] == [event.verdict for event in reversed(second)]


async def test_no_model_is_loaded_unless_there_is_something_to_read(
    verify, evidence_store, configure, escalation, tmp_path
):
    configure(judge=tmp_path / "none", captioner=tmp_path / "none", captions=True)
    unrelated, greeting = await verify(
        escalation("A comet will be visible from Peru tonight.", poster()),
        "Good morning everyone, have a nice day!",
    )
    assert (unrelated.reason, greeting.reason) == ("too_little_evidence", "no_claim")


async def test_with_no_evidence_at_all_the_explanation_says_so(verify):
    [event] = await verify(BURST)
    assert (event.label, event.evidence, event.verdict.claim) == ("unverified", None, BURST)
    assert "no evidence" in event.verdict.explanation


async def test_a_post_is_not_supported_for_the_part_of_it_that_was_read(verify, evidence_store):
    endings = [" Did you hear that its roof collapsed and killed ten people?", " " * 5000 + "It burnt down."]
    for event in await verify(*(SUNDAYS + ending for ending in endings)):
        assert (event.label, event.verdict.explanation[:23]) == ("unverified", "The post says more than")


async def test_a_rating_does_not_apply_to_another_sign_or_another_day(verify, evidence_store, escalation):
    cold, resigned = (
        "La temperatura en Brindle fue de 15 grados en enero.",
        "Brindle's mayor has resigned today.",
    )
    claims = enumerate([cold, resigned])
    evidence_store.update(
        add=[FactCheck(id=id, claim=claim, rating="False", published="2019-05-01") for id, claim in claims]
    )
    same, signed, then, later = await verify(
        cold,
        cold.replace("15", "-15"),
        escalation(resigned, created_at="2019-04-30T10:00:00Z"),
        escalation(resigned, created_at="2025-01-06T10:00:00Z"),
    )
    assert [event.label for event in (same, signed, then, later)] == ["refuted", "unverified"] * 2
    assert later.matches


async def test_a_setting_that_can_change_a_verdict_changes_the_reasoners_version(verify, configure):
    [before] = await verify(BURST)
    configure(match_threshold=0.9)
    [after] = await verify(BURST)
    assert before.verdict.reasoner != after.verdict.reasoner
