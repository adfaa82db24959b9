"""Asking the teacher, against a stand-in for OpenAI's chat API."""

import json

import pytest
from filelock import FileLock
from werkzeug import Response

from streams.core.failures import Outage, Refusal
from tests.mmidr.labelled_posts import FAKE, POSTS, lines
from tests.ragar.conftest import StandIn


class Teacher:
    def __init__(self):
        self.asked = []
        self.interrupt = lambda data: None

    def __call__(self, request):
        data = json.loads(request.json["messages"][1]["content"])
        if (response := self.interrupt(data)) is not None:
            return response
        self.asked.append(data)
        because = f'The post is {data.get("label")} because "{data.get("post")}" says\nso.'
        return StandIn.completion(json.dumps({"label": data.get("label"), "because": because}))


@pytest.fixture
def teacher(httpserver, configure, monkeypatch):
    stand_in = Teacher()
    httpserver.expect_request("/v1/chat/completions", "POST").respond_with_handler(stand_in)
    configure(endpoint_url=httpserver.url_for("/v1"), endpoint_model="large")
    monkeypatch.setattr("streams.ragar.endpoint.chat._PAUSES", (0, 0, 0))
    return stand_in


def test_a_run_that_is_stopped_by_budget_outage_or_a_torn_line_pays_for_nothing_twice(
    distill, teacher, configure, write_posts, tmp_path
):
    posts, journal = write_posts(POSTS), tmp_path / "student" / "rationales.jsonl"
    configure(max_calls_per_hour=2, matched_share=0.5)
    with pytest.raises(Outage, match=r"max_calls_per_hour is used up.*last 3 posts"):
        distill(posts)
    assert len(teacher.asked) == 1

    journal.write_text(journal.read_text() + '{"key": "cut o')
    configure(max_calls_per_hour=100)
    teacher.interrupt = lambda _: Response(status=401) if len(teacher.asked) == 2 else None
    with pytest.raises(Outage, match="endpoint_key"):
        distill(posts)

    teacher.interrupt = lambda _: None
    figures = distill(posts).figures
    assert (figures["trained_on"], figures["sound_rationales"], figures["posts"]) == (4, 4, 2)
    assert len(teacher.asked) == len({data["post"] for data in teacher.asked}) == 4
    assert all((data["label"] == "fake") == (data["post"] in FAKE) for data in teacher.asked)


def test_a_local_teacher_keeps_to_the_budget_too(distill, configure, write_posts, tmp_path):
    configure(max_calls_per_hour=1)
    with pytest.raises(Outage, match="last 3 posts"):
        distill(write_posts(POSTS))
    assert len(lines(tmp_path / "student" / "rationales.jsonl")) == 1


def test_bad_posts_are_named_and_neither_private_nor_held_out_ones_reach_the_teacher(
    distill, teacher, write_posts, tmp_path
):
    others = [
        {"id": "secret", "text": "my diary", "label": "real", "visibility": "private"},
        {"id": "bare", "text": "no label here"},
        {"id": "copy", "text": "Angry mailbox!", "label": "fake"},
        {"id": "sibling", "text": "the same story", "label": "fake", "group": "mail"},
    ]
    valid = write_posts([POSTS[1] | {"group": "mail"}], "valid.jsonl")
    teacher.interrupt = lambda data: StandIn.completion("{") if "ferry" in data["post"] else None
    result = distill(write_posts([POSTS[0], *POSTS[3:5], *others]), "--valid", valid, code=1)

    assert "post secret is private" in result.stderr
    assert "post bare has no label" in result.stderr
    assert {data["post"] for data in teacher.asked} == {POSTS[0]["text"], POSTS[3]["text"]}
    assert (result.figures["trained_on"], result.figures["rationales"]) == (3, 2)
    assert not any(b"my diary" in file.read_bytes() for file in (tmp_path / "student").iterdir())


def test_a_wrong_call_is_refused_before_the_teacher_is_paid(
    distill, teacher, configure, write_posts, tmp_path
):
    with pytest.raises(Refusal, match="only one class"):
        distill(write_posts(POSTS[:3]))
    with FileLock(tmp_path / "student" / ".lock"), pytest.raises(Refusal, match="another `distill`"):
        distill(write_posts(POSTS))
    configure(student_base=tmp_path)
    with pytest.raises(Refusal, match="cannot load the model"):
        distill(write_posts(POSTS))
    assert not teacher.asked


def test_a_teacher_that_disputes_every_label_makes_no_student(distill, teacher, write_posts, tmp_path):
    def dispute(data):
        label = "real" if data["label"] == "fake" else "fake"
        return StandIn.completion(json.dumps({"label": label, "because": "I say so."}))

    teacher.interrupt = dispute
    with pytest.raises(Refusal, match="no usable rationale"):
        distill(write_posts(POSTS))
    assert not (tmp_path / "student" / "student.json").exists()
