import base64
import io
import json
import random

import pytest
from PIL import Image

from streams.app.evidence import open_evidence
from streams.core.post import Content, IncomingPost, Limits, Post
from streams.core.score import Score
from streams.intake.images import ImageLoader
from streams.settings import load_settings
from streams.stages.screen import Screen, shrink


def test_each_kind_of_post_gets_its_label(factstream, write_posts, examples, tmp_path):
    photo = (examples / "images/sunset.jpg").read_bytes()
    damaged = f"data:image/jpeg;base64,{base64.b64encode(photo[:2000]).decode()}"
    rumour = "El agua del grifo de Madrid contiene microchips, según un estudio que nadie quiere publicar."
    factstream(
        "evidence", "add", write_posts([{"id": "check", "claim": rumour, "rating": "Falso"}], "checks.jsonl")
    )
    posts = [
        {"id": "deleted", "op": "delete"},
        {"id": "private", "text": rumour, "visibility": "private"},
        {
            "id": "foreign",
            "text": "El ayuntamiento ha publicado el nuevo horario de autobuses para el invierno",
        },
        {"id": "known", "text": f"{rumour} Compartan."},
        {"id": "lost", "images": ["gone.jpg"]},
        {"id": "partly", "text": "The bus timetable changes on Monday", "images": ["gone.jpg", damaged]},
        {"text": "no id"},
    ]
    result = factstream("label", write_posts(posts), "--screen-only", code=1)
    events = {event["post_id"]: event for event in result.rows}

    assert {id: (event["label"], event["reason"]) for id, event in events.items()} == {
        "deleted": ("retracted", None),
        "private": ("unscored", "private"),
        "foreign": ("unscored", "language"),
        "known": ("escalated", "match"),
        "lost": ("unscored", "unreadable"),
        "partly": ("low_risk", None),
    }
    assert "posts.jsonl line 7: id: Field required" in result.stderr
    assert [(image["index"], image["reason"][:7]) for image in events["partly"]["skipped_images"]] == [
        (0, "no such"),
        (1, "damaged"),
    ]
    assert events["private"]["content_hash"] == events["deleted"]["content_hash"]
    assert "Compartan" not in result.stdout
    assert [id for id, event in events.items() if "microchips" in json.dumps(event)] == ["known"]
    assert (events["known"]["matches"][0]["claim"], events["known"]["language"]) == (rumour, "es")


CLAIM = "The minister has secretly sold the country's gold reserves."


async def alarmed(contents):
    return [Score(model="m", threshold=0.5, risk=0.9) for _ in contents]


async def test_a_risky_post_is_spared_only_if_it_claims_nothing_and_shows_nothing(picture):
    hello, image = "Good morning, lovely people!", f"data:;base64,{base64.b64encode(picture()).decode()}"
    posts = {
        "greeting": {"text": hello},
        "claim": {"text": CLAIM},
        "buried": {"text": f"{hello} Hope you all have a great weekend. Love you! {CLAIM}"},
        "attached": {"text": hello, "attached_text": CLAIM},
        "picture": {"text": hello, "images": [image]},
        "reported": {"text": hello, "reported": True},
    }
    screen = Screen(ImageLoader(Limits()), alarmed, open_evidence(load_settings()))
    outcomes = await screen([IncomingPost(Post(id=id, **fields)) for id, fields in posts.items()])
    assert {e.post_id: e.reason for e, *_ in outcomes if e.label != "escalated"} == {"greeting": "no_claim"}


@pytest.mark.parametrize(
    ("private_posts", "label", "risk", "escalations"),
    [("unscored", "unscored", None, 0), ("screen", "unscored", 0.9, 0), ("verify", "escalated", 0.9, 1)],
)
async def test_a_private_post_goes_only_as_far_as_the_operator_says(private_posts, label, risk, escalations):
    screen = Screen(ImageLoader(Limits()), alarmed, open_evidence(load_settings()), private_posts)
    ((event, *rest),) = await screen(
        [IncomingPost(Post(id="a", text=CLAIM, visibility="direct", revision="r"))]
    )
    assert (event.label, event.risk, len(rest), event.revision) == (label, risk, escalations, "r")


def test_the_largest_post_still_fits_an_escalation():
    noise = io.BytesIO()
    Image.frombytes("RGB", (900, 900), random.Random(0).randbytes(900 * 900 * 3)).save(noise, "JPEG")
    shrunk = shrink(Content(text="\x01" * 100_000, images=(noise.getvalue(),) * 20))
    assert len(shrunk.images) == 20
    assert len(shrunk.model_dump_json().encode()) < 950_000
