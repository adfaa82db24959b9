"""Known photos, from `evidence add` to the verifier's event."""

import base64
import json
from datetime import timedelta

import pytest
from PIL import Image, ImageOps

from streams.app.evidence import add_files, open_evidence
from streams.app.verifier import open_verify
from streams.core.evidence import FactCheck
from streams.core.post import IncomingPost, Limits, Post
from streams.core.score import Score
from streams.intake.images import ImageLoader
from streams.queue.items import QueueItem, is_urgent
from streams.settings import load_settings
from streams.stages.screen import Screen
from streams.vision.pdq import pdq_hashes
from tests.ragar.town import LEMONS, LIBRARY, OTTERS
from tests.vision.pictures import encoded, scene, screenshot

FLOOD = {"id": "flood", "claim": "The river Anker has flooded the centre of Marlow.", "rating": "False"}
PHOTO = scene(1)


@pytest.fixture
def add(tmp_path, monkeypatch):
    """Adds fact-checks, whose `images` may be pictures. Gives the summary and the problems."""
    monkeypatch.setenv("FACTSTREAM_CAPTIONS", "false")

    def saved(image):
        if not isinstance(image, str):
            image.save(tmp_path / f"{id(image)}.png")
        return image if isinstance(image, str) else f"{id(image)}.png"

    def run(*checks):
        rows = (check | {"images": list(map(saved, check.get("images", ())))} for check in checks)
        (tmp_path / "checks.jsonl").write_text("\n".join(map(json.dumps, rows)))
        problems = []
        summary = add_files(
            load_settings(), [tmp_path / "checks.jsonl"], lambda each, _: each, problems.append
        )
        return summary, problems

    return run


def post(text, *images, **options):
    uris = (
        i if isinstance(i, str) else f"data:;base64,{base64.b64encode(encoded(i, **options)).decode()}"
        for i in images
    )
    return IncomingPost(Post(id="a", text=text, images=tuple(uris)))


async def screen(*posts):
    """With a model for text alone, which finds no post risky."""

    async def model(contents):
        return [Score(model="m", threshold=0.5, risk=0.1) for _ in contents]

    return await Screen(ImageLoader(Limits()), model, open_evidence(load_settings()))(posts)


async def label(*posts):
    async with open_verify(load_settings()) as verify:
        return [(await verify(rest))[0][0] if rest else event for event, *rest in await screen(*posts)]


def outcome(event):
    item = QueueItem.of(event, timedelta(days=1))
    return event.label, event.reason, [m.via for m in event.matches], bool(item and is_urgent(item))


@pytest.fixture
def flood(add):
    add(FLOOD | {"images": [PHOTO]}, {"id": "other", "claim": "Bees can count.", "images": [scene(2)]})


async def test_edited_copies_are_queued_with_the_fact_check_but_not_delivered(flood):
    copies = [
        PHOTO.reduce(3),
        ImageOps.mirror(PHOTO),
        PHOTO.crop((90, 20, 600, 420)),
        ImageOps.expand(PHOTO, (0, 200), "black"),
        screenshot(photo=PHOTO),
    ]
    events = await label(*(post("", copy, quality=40) for copy in copies))
    assert list(map(outcome, events)) == [("unverified", "known_photo", ["image"], False)] * len(copies)
    assert all(FLOOD["claim"] in event.verdict.explanation for event in events)


async def test_other_pictures_and_flat_colours_match_nothing(flood):
    pictures = [*map(scene, range(3, 9)), Image.new("RGB", (640, 480), "grey"), Image.linear_gradient("L")]
    assert {event.label for event in await label(*(post("", picture) for picture in pictures))} == {
        "low_risk"
    }


async def test_a_photo_is_refuted_only_with_words_that_spread_its_claim(flood):
    spreads, other, denies = await label(
        *(
            post(text, PHOTO)
            for text in (
                "Marlow town centre has been flooded by the Anker",
                "My entry for the art fair",
                "Total hoax, ignore it",
            )
        )
    )
    assert outcome(spreads) == ("refuted", None, ["text"], True)
    assert outcome(other) == ("unverified", "known_photo", ["image"], False)
    assert (denies.label, denies.reason) == ("low_risk", "disputes_claim")


async def test_a_caption_that_only_resembles_the_claim_does_not_have_its_photo_delivered(flood):
    text = "The river Anker once came close to flooding the centre of Marlow."
    with_photo, alone = await label(post(text, PHOTO), post(text))
    assert outcome(alone) == ("unverified", "unclear_stance", ["text"], True)
    assert outcome(with_photo) == ("unverified", "known_photo", ["image"], False)


@pytest.fixture
def fake_post(add):
    add(FLOOD | {"images": [screenshot("We are cutting all pensions", "by half next year.")]})


async def test_another_post_of_the_same_account_is_no_copy_of_a_banked_screenshot(fake_post):
    same = screenshot("We are cutting all pensions", "by half next year.").resize((540, 285))
    events = await label(
        post("", same), post("", screenshot("The market opens on Friday", "at nine as usual."))
    )
    assert [event.label for event in events] == ["unverified", "low_risk"]


async def test_a_screenshot_is_refuted_unless_its_post_disputes_it():
    open_evidence(load_settings()).update([LEMONS])
    shown = screenshot("Hot lemon water cures diabetes.", "Drink it every morning!")
    texts = "", OTTERS.claim, "That is a lie. Stop passing it round."
    spreads, beside_a_fact, disputes = await label(*(post(text, shown) for text in texts))
    assert outcome(spreads) == outcome(beside_a_fact) == ("refuted", None, ["image_text"], True)
    assert outcome(disputes) == ("low_risk", "disputes_claim", ["image_text"], False)


async def test_a_warning_is_no_agreement_and_anger_at_others_is_no_denial(flood):
    open_evidence(load_settings()).update([LEMONS])
    shown = screenshot(LEMONS.claim)
    warns, denies, defies, beside_a_photo, shares_a_debunk = await label(
        post("Do not follow this, talk to your doctor", shown),
        post("Fake, don't spread it", shown),
        post("Fact checkers say this is false. LOL. It worked for my father.", shown),
        post("The media is lying to you. Fake news will not show this.", PHOTO),
        post("Please read this", screenshot("It is not true that hot lemon", "water cures diabetes.")),
    )
    assert (warns.label, warns.reason) == ("unverified", "unclear_stance")
    assert defies.label in {"unverified", "refuted"}
    assert beside_a_photo.reason == "known_photo"
    assert denies.reason == shares_a_debunk.reason == "disputes_claim"


async def test_a_denial_of_a_debunk_and_a_true_claim_beside_a_mocked_one_are_for_a_moderator():
    open_evidence(load_settings()).update([LEMONS, OTTERS])
    events = await label(
        post("This is a lie.", screenshot("It is not true that hot lemon", "water cures diabetes.")),
        post(OTTERS.claim, screenshot("Is it true that hot lemon", "water cures diabetes?")),
    )
    assert [(e.reason, LEMONS.claim in e.verdict.explanation) for e in events] == [
        ("unclear_stance", True)
    ] * 2


async def test_the_event_names_an_image_that_had_more_words_than_are_read(monkeypatch):
    monkeypatch.setattr("streams.vision.views._LETTERS_OF_A_POST", 300)
    open_evidence(load_settings()).update([LEMONS])
    page = screenshot(*["All work and no play makes a dull day."] * 9)
    [[event]] = await screen(post("", "gone.jpg", PHOTO, page))
    assert [(image.index, "in part" in image.reason) for image in event.skipped_images] == [
        (0, False),
        (2, True),
    ]


async def test_a_denial_of_something_else_neither_clears_nor_excuses_a_claim(flood):
    open_evidence(load_settings()).update([LEMONS])
    shown, other = screenshot(LEMONS.claim), screenshot("The ferry strike is a hoax.", "It is all fake.")
    two_images, one_denied, beside_a_photo, own_text = await label(
        post("", shown, other),
        post("One of these is a lie.", shown, other),
        post("The story about the ferry strike is a hoax.", PHOTO),
        post(LEMONS.claim, other),
    )
    assert (two_images.label, own_text.label) == ("refuted", "refuted")
    assert (one_denied.label, beside_a_photo.reason) == ("unverified", "known_photo")


async def test_words_are_read_once_and_not_while_there_is_no_claim_to_match(monkeypatch):
    from streams.vision import views

    read, read_words = [], views.read_words
    monkeypatch.setattr(views, "read_words", lambda *given: read.append(1) or read_words(*given))
    posts = [post("", screenshot("Hot lemon water cures diabetes."))] * 3
    open_evidence(load_settings()).update([LIBRARY])
    await screen(*posts)
    assert not read
    open_evidence(load_settings()).update([LEMONS])
    [(_, escalation), *_] = await screen(*posts)
    views._read.cache_clear()
    async with open_verify(load_settings()) as verify:
        [[event]] = await verify([escalation])
    assert (event.label, len(read)) == ("refuted", 1)


async def test_a_true_caption_is_supported_only_if_every_image_was_read():
    open_evidence(load_settings()).update([OTTERS])
    damaged = f"data:;base64,{base64.b64encode(encoded(PHOTO)[:900]).decode()}"
    images = [PHOTO, "gone.jpg", damaged, screenshot("Bees can count.").resize((100, 3000))]
    frames = encoded(PHOTO, "GIF", save_all=True, append_images=[scene(2)])
    images += [f"data:;base64,{base64.b64encode(frames).decode()}"]
    *events, says_more = await label(
        *(post(OTTERS.claim, i) for i in [*images, screenshot(LIBRARY.text[:45])])
    )
    assert says_more.label == "unverified"
    assert [(e.label, e.reason) for e in events] == [("supported", None)] + [
        ("unverified", "unread_image")
    ] * 4


@pytest.fixture
def hash_list(tmp_path):
    (path := tmp_path / "shared.txt").write_text(f"pdq {pdq_hashes(PHOTO)[0].hex()}\npdq {'0' * 64}\n")
    add_files(load_settings(), [path], lambda each, _: each, pytest.fail)
    return path


async def test_a_listed_hash_queues_its_copies_until_the_list_is_removed(hash_list, factstream):
    copies = [post("", image) for image in (PHOTO.reduce(2), ImageOps.mirror(PHOTO))]
    *found, blank = await label(*copies, post("", Image.new("RGB", (300, 300))))
    assert list(map(outcome, found)) == [("unverified", "known_photo", ["image"], False)] * 2
    assert "shared.txt" in found[0].verdict.explanation
    assert blank.label == "low_risk"
    assert factstream("evidence", "remove", hash_list).rows[0]["hashes"] == 0
    assert {event.label for event in await label(*copies)} == {"low_risk"}


def test_an_image_that_cannot_be_banked_is_named_and_nothing_else_is_lost(add, httpserver):
    unusable = ["gone.jpg", Image.new("RGB", (99, 99)), httpserver.url_for("/a?signature=secret")]
    summary, problems = add(FLOOD | {"images": [*unusable, PHOTO]})
    assert (summary.fact_checks, summary.images, httpserver.log) == (1, 1, [])
    for problem, cause in zip(problems, ["no such file", "blank", "image_hosts"], strict=True):
        assert (cause in problem, "flood" in problem, "secret" in problem) == (True, True, False)
    assert add(FLOOD | {"images": ["gone.jpg"]})[0].images == 1, "a dead link takes no photo out"
    assert add(FLOOD)[0].images == 0


async def test_the_bank_outlasts_other_changes_of_the_index(flood):
    open_evidence(load_settings()).update([FactCheck(id="a", claim="Owls cannot count.")], remove=["other"])
    kept, removed = await label(post("", PHOTO), post("", scene(2)))
    assert ([match.id for match in kept.matches], removed.label) == (["flood"], "low_risk")


def test_adding_a_photo_again_mends_its_damaged_views(add, home):
    first, _ = add(FLOOD | {"images": [PHOTO]})
    (home / "evidence/versions" / first.version / "photos/thumbnails").write_bytes(b"")
    again, problems = add(FLOOD | {"images": [PHOTO]})
    assert (again.version, problems) == (first.version, [])
    [match] = open_evidence(load_settings()).current().photos.confirmed([encoded(PHOTO)])
    assert match.fact_check.id == "flood"
