import asyncio
import base64

import pytest

from streams.core.events import LabelEvent
from streams.core.failures import Refusal
from streams.core.post import Content, LabelledPost, Limits
from streams.fndclip.training.dataset import Dataset
from streams.kafka.records import source_of
from tests.audit.events import screened

pytestmark = pytest.mark.usefixtures("queue_worker")


def test_a_decision_is_exported_with_the_content_that_it_was_made_on(
    stream, command, picture, httpserver, monkeypatch, tmp_path
):
    monkeypatch.setenv("FACTSTREAM_IMAGE_HOSTS", '["localhost"]')
    httpserver.expect_request("/a").respond_with_data(picture())
    stream.post(
        {"id": "photo", "images": [f"data:;base64,{base64.b64encode(picture()).decode()}"]},
        {"id": "swapped", "text": "A wall.", "images": [httpserver.url_for("/a")]},
        *({"id": id, "text": f"First words of {id}."} for id in ("edited", "named", "deleted", "hidden")),
    )
    first = {event.post_id: event for event in stream.work("screen") if isinstance(event, LabelEvent)}
    stream.decide({"post_id": "photo", "label": "fake"}, {"post_id": "unknown", "label": "fake"})
    stream.decide(*({"post_id": id, "label": "fake"} for id in ("swapped", "edited", "deleted", "hidden")))
    stream.post(
        *({"id": id, "op": "update", "text": "Other words."} for id in ("edited", "named")),
        {"id": "deleted", "op": "delete"},
        {"id": "hidden", "op": "update", "text": "First words of hidden.", "visibility": "private"},
    )
    stream.work("screen")
    stream.decide(
        {"post_id": "photo", "label": "real"},
        {"post_id": "named", "label": "fake", "content_hash": first["named"].content_hash},
    )
    httpserver.clear()
    httpserver.expect_request("/a").respond_with_data(picture("blue"))

    stream.decide({"post_id": "satire", "label": "dismissed"}, {"post_id": "unknown", "undo": True})
    stream.decide({"post_id": "never", "label": "fake"})

    assert len(command("decisions").rows) == 11
    (summary,) = command("decisions", "--export", tmp_path / "out").rows
    assert summary["left_out"] == dict.fromkeys(
        ["deleted", "private", "image_changed", "version_unknown", "dismissed"], 1
    )
    file = tmp_path / "out/posts.jsonl"
    posts = map(LabelledPost.model_validate_json, file.read_text().splitlines())
    assert {post.id: (post.text, post.label) for post in posts} == {
        "photo": ("", "real"),
        "edited": ("First words of edited.", "fake"),
        "named": ("First words of named.", "fake"),
    }
    dataset = Dataset([file], Limits())
    assert dataset.check(pytest.fail, least=1, what="training").total == 3
    assert asyncio.run(dataset.first_images(9)) == [picture()]
    with pytest.raises(Refusal, match="not empty"):
        command("decisions", "--export", tmp_path / "out")


@pytest.mark.parametrize("hashed", ["A pier", ""], ids=["this release's event", "the first release's event"])
def test_attached_text_is_exported(stream, command, tmp_path, hashed):
    stream.post({"id": "a", "text": "Look", "attached_text": "A pier"})
    (record,) = stream.read(stream.topics.posts)
    stored = {"source": source_of(record), "content_hash": Content(text="Look", attached_text=hashed).hash}
    stream.label(screened("a").model_copy(update=stored))
    stream.decide({"post_id": "a", "label": "fake"})

    command("decisions", "--export", tmp_path / "out")

    post = LabelledPost.model_validate_json((tmp_path / "out/posts.jsonl").read_text())
    assert (post.text, post.attached_text) == ("Look", "A pier")
