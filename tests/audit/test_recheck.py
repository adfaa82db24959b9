from datetime import UTC, datetime, timedelta

import pytest

from streams.app.evidence import add_files, open_evidence
from streams.core.events import LabelEvent
from streams.core.evidence import Document, FactCheck
from streams.evidence.index import Index
from streams.settings import load_settings
from tests.audit.events import checked
from tests.ragar.town import poster
from tests.vision.pictures import encoded, scene

RUMOUR = "Eating three cloves of raw garlic every morning cures the flu within a day."
CHECK = FactCheck(id="garlic", claim=RUMOUR, rating="False", publisher="Example Fact Check")

pytestmark = pytest.mark.usefixtures("queue_worker")


@pytest.fixture
def evidence_store(up):
    return open_evidence(load_settings())


def screen(stream, monkeypatch, *posts):
    """Yesterday's posts, all of which the screen lets pass."""
    stream.post(*posts)
    with monkeypatch.context() as patched:
        patched.setattr("streams.stages.screen.screen_label", lambda *_: ("low_risk", None))
        return {event.post_id: event for event in stream.work("screen") if isinstance(event, LabelEvent)}


def rechecked(command, code=0):
    rows = command("recheck", "--since", "9d", code=code).rows
    return {row["post_id"]: (row["why"], row["outcome"]) for row in rows}


def test_a_fact_check_reaches_past_posts_once_and_so_does_its_withdrawal(
    stream, command, evidence_store, monkeypatch
):
    monkeypatch.setenv("FACTSTREAM_PRIVATE_POSTS", "screen")
    events = screen(
        stream,
        monkeypatch,
        *({"id": id, "text": RUMOUR} for id in ("rumour", "edited", "deleted", "decided", "hidden")),
        {"id": "private", "text": RUMOUR, "visibility": "private"},
        {"id": "other", "text": "The library is closed on Monday while the roof is repaired."},
        {"id": "edited", "op": "update", "text": "Get well soon, everyone."},
        {"id": "hidden", "op": "update", "text": RUMOUR, "visibility": "private"},
        {"id": "deleted", "op": "delete"},
    )
    stream.decide({"post_id": "decided", "label": "real"})
    assert rechecked(command) == {}

    evidence_store.update([CHECK])
    assert rechecked(command) == {"rumour": ("new_fact_check", "sent")}
    assert rechecked(command) == {}, "its verdict is still to come"
    (refuted,) = stream.work("verify")
    assert (refuted.label, refuted.source) == ("refuted", events["rumour"].source)
    evidence_store.update([Document(id="roof", text="Slate roofs last for a century.")])
    assert rechecked(command) == {}

    evidence_store.update([CHECK.model_copy(update={"rating": "Misleading"})])
    assert rechecked(command) == {"rumour": ("revised", "sent")}
    (revised,) = stream.work("verify")
    evidence_store.update(remove=["garlic"])
    assert rechecked(command) == {"rumour": ("withdrawn", "sent")}
    (withdrawn,) = stream.work("verify")
    assert len({refuted.event_id, revised.event_id, withdrawn.event_id}) == 3
    (history,) = command("explain", "rumour").rows
    assert (history["label"], history["story"].count("Checked again")) == ("low_risk", 3)
    assert withdrawn.reason == "no_match", "nothing but the fact-check had it checked"


def test_a_post_that_was_reported_later_stays_queued_when_its_fact_check_is_withdrawn(
    stream, command, evidence_store
):
    evidence_store.update([CHECK])
    for is_reported in False, True:
        stream.post({"id": "rumour", "text": RUMOUR, "reported": is_reported})
        stream.work("screen")
        assert [event.label for event in stream.work("verify")] == ["refuted"]
    evidence_store.update(remove=["garlic"])
    assert rechecked(command) == {"rumour": ("withdrawn", "sent")}
    stream.work("verify")
    assert [(row["label"], row["is_reported"]) for row in command("queue").rows] == [("unverified", True)]


def test_an_old_unverified_post_is_checked_against_a_new_document_and_a_lost_one_is_named(
    stream, command, evidence_store, monkeypatch
):
    claim = "The Eiffel Tower was completed in 1925."
    posts = screen(stream, monkeypatch, *({"id": id, "text": claim} for id in ("lost", "old")))
    stream.drop(stream.topics.posts, posts["lost"].source)
    risky_and_old = {"labeled_at": datetime.now(UTC) - timedelta(days=7), "risk": 1.0}
    stream.label(
        *(checked(e, 0, "unverified", claim).model_copy(update=risky_and_old) for e in posts.values())
    )

    evidence_store.update([Document(id="tower", text="The Eiffel Tower was completed in March 1889.")])
    assert rechecked(command, code=1) == {
        "old": ("new_document", "sent"),
        "lost": ("new_document", "post_gone"),
    }
    evidence_store.update(remove=["tower"])  # Which spares this test the judge.
    (verdict,) = stream.work("verify")
    assert verdict.reason == "too_little_evidence", "and not that it waited too long"


def test_past_posts_are_found_by_their_images_and_are_not_cleared_when_those_are_gone(
    stream, command, evidence_store, monkeypatch, httpserver, tmp_path
):
    images = {
        "words": poster("Eating raw garlic every morning", "cures the flu within a day."),
        "photo": encoded(scene(1)),
    }
    for name, image in (images | {"other": encoded(scene(2))}).items():
        httpserver.expect_request(f"/{name}").respond_with_data(image)
    monkeypatch.setenv("FACTSTREAM_IMAGE_HOSTS", '["localhost"]')
    posts = [{"id": id, "text": "Wow", "images": [httpserver.url_for(f"/{id}")]} for id in (*images, "other")]
    events = screen(stream, monkeypatch, *posts)
    assert not any(event.skipped_images for event in events.values())

    scene(1).save(tmp_path / "a.png")
    (tmp_path / "checks.csv").write_text(
        "id,claim,rating,images\nflood,The river has flooded Zell.,False,a.png"
    )
    add_files(load_settings(), [tmp_path / "checks.csv"], lambda vectors, total: vectors, pytest.fail)
    evidence_store.update([CHECK])
    assert rechecked(command) == dict.fromkeys(images, ("new_fact_check", "sent"))
    assert {event.post_id: event.label for event in stream.work("verify")} == {
        "words": "refuted",
        "photo": "unverified",
    }

    httpserver.clear()
    evidence_store.update([CHECK.model_copy(update={"id": "again"})])
    assert rechecked(command, code=1) == {"words": ("new_fact_check", "image_gone")}
    evidence_store.update(remove=["garlic", "again"])
    assert rechecked(command) == {"words": ("withdrawn", "sent")}
    [event] = stream.work("verify")
    assert event.label == "unverified"


def test_in_a_long_range_the_models_see_only_posts_that_share_words_or_may_be_translations(
    stream, command, evidence_store, monkeypatch
):
    texts = {
        "reworded": "Raw garlic every morning cures the flu in a day, so eat three cloves!",
        "spanish": "Comer tres dientes de ajo crudo cada mañana cura la gripe en un día.",
        "other": "The library is closed on Monday while the roof is repaired.",
    }
    screen(stream, monkeypatch, *({"id": id, "text": text} for id, text in texts.items()))
    evidence_store.update([CHECK])
    compared, screen_matches = [], Index.screen_matches
    monkeypatch.setattr(
        Index, "screen_matches", lambda index, post: compared.append(post.text) or screen_matches(index, post)
    )
    monkeypatch.setattr("streams.audit.recheck._FEW_EVENTS", 0)
    assert rechecked(command) == dict.fromkeys(["reworded", "spanish"], ("new_fact_check", "sent"))
    assert texts["other"] not in compared
    command("recheck", "--since", "1d", "--thorough")
    assert texts["other"] in compared
