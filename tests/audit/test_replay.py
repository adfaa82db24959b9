import base64
import csv
import io

import pytest
from cachetools import cached
from hypothesis import given
from hypothesis import strategies as st

from streams.audit.replay import CSV_HEADER, as_csv
from streams.fndclip import serving
from streams.kafka.records import Message
from tests.audit.events import checked, minute, screened


def test_events_are_chosen_by_label_model_and_time(stream, command):
    first = screened("a", 0)
    stream.label(first, checked(first, 1), screened("b", 2, "low_risk", model="model-b"))
    stream.label(screened("c", 3, "retracted"))

    def labels(*options):
        return sorted(row["label"] for row in command("replay", *options).rows)

    assert labels("--label", "refuted", "--label", "retracted") == ["refuted", "retracted"]
    assert labels("--model", "model-a") == ["escalated", "refuted"]
    assert labels("--model", "model-a", "--since", minute(1).isoformat()) == ["refuted"]
    table = command("replay", "--format", "csv", "--label", "refuted").stdout_bytes.decode("utf-8-sig")
    (row,) = csv.DictReader(io.StringIO(table))
    assert (row["post_id"], row["risk"], row["sources"]) == ("a", "0.93", "https://example.org/bridge")


def test_a_bad_record_is_named_and_costs_no_other(stream, command):
    indented = screened("a").model_dump_json(indent=2).encode()
    values = [b'{"label": "refuted"}', None, indented]
    stream.write([Message(stream.topics.labels, b"a", value) for value in values], partition=1)
    result = command("replay", code=1)
    assert [row["post_id"] for row in result.rows] == ["a"]
    assert all(f"partition 1 offset {offset}" in result.stderr for offset in (0, 1))


def test_it_says_when_retention_has_cut_into_the_range(stream, command):
    stream.label(*(screened("a", at) for at in range(4)))
    assert not command("replay").stderr
    stream.drop(stream.topics.labels, stream.read(stream.topics.labels)[1])
    cut = command("replay", "--since", minute(1).isoformat())
    assert len(cut.rows) == 2
    assert f"retention has removed events from before {minute(2):%Y-%m-%dT%H:%M:%S}" in cut.stderr
    assert not command("replay", "--since", minute(3).isoformat()).stderr


@given(st.text('=+-@＝ \t\r\n;,"a1é', min_size=1))
def test_no_cell_is_a_formula_whatever_the_separator_and_only_apostrophes_are_added(text):
    event = checked(screened(text, reason=text, model=text), 1, claim=text)
    table = (CSV_HEADER + as_csv([(event, b"")])).decode("utf-8-sig")
    for separator in ",;\t":
        cells = [
            cell for row in csv.reader(io.StringIO(table, newline=""), delimiter=separator) for cell in row
        ]
        assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@＝"))]
    (row,) = csv.DictReader(io.StringIO(table, newline=""))
    assert {row[name].replace("'", "") for name in ("post_id", "claim", "model")} == {text}


@pytest.mark.parametrize(
    "options", [["--label", "fake"], ["--threshold", "0.5"], ["--rescore", "--label", "refuted"]]
)
def test_options_that_make_no_sense_are_a_wrong_call(command, options):
    assert options[-2].strip("-") in command("replay", *options, code=2).stderr


def test_rescoring_tells_a_change_of_threshold_from_a_lost_post_or_image(
    stream, command, httpserver, picture, monkeypatch
):
    load_once = cached({}, key=lambda bundle, engine: bundle.version)(serving.tested_scorer)
    monkeypatch.setattr(serving, "tested_scorer", load_once)
    monkeypatch.setenv("FACTSTREAM_IMAGE_HOSTS", '["localhost"]')
    for name in "gone", "changed":
        httpserver.expect_request(f"/{name}").respond_with_data(picture())
    stream.post({"id": "old", "text": "The library is closed on Monday."})
    (old,) = stream.read(stream.topics.posts)
    stream.post(
        {"id": "text", "text": "The library is closed on Monday while the roof is repaired."},
        {
            "id": "kept",
            "text": "A red wall.",
            "images": [f"data:;base64,{base64.b64encode(picture()).decode()}"],
        },
        {"id": "never", "text": "Our new roof.", "images": [httpserver.url_for("/never")]},
        {"id": "private", "text": "For friends.", "visibility": "private"},
        *(
            {"id": id, "text": "A wall.", "images": [httpserver.url_for(f"/{id}")]}
            for id in ("gone", "changed")
        ),
    )
    events = {event.post_id: event for event in stream.work("screen") if hasattr(event, "label")}
    httpserver.clear()
    httpserver.expect_request("/changed").respond_with_data(picture("blue"))
    stream.drop(stream.topics.posts, old)
    before = stream.lengths()

    (same,) = command("replay", "--rescore").rows
    assert (same["compared"], same["changes"], same["review_load_change"]) == (3, {}, 0)
    assert {each["post_id"]: each["now"] for each in same["examples"]} == {
        "old": "post_gone",
        "gone": "image_gone",
        "changed": "image_changed",
    }

    (lower,) = command("replay", "--rescore", "--model", "starter", "--threshold", 0).rows
    low = [id for id in ("text", "kept", "never") if events[id].label == "low_risk"]
    assert (lower["changes"], lower["review_load_change"]) == ({"low_risk -> escalated": len(low)}, len(low))
    examples = {each["post_id"]: each["risk_now"] for each in lower["examples"] if each["now"] == "escalated"}
    assert examples == {id: events[id].risk for id in low}
    assert stream.lengths() == before

    was_escalated = events["text"].model_copy(update={"label": "escalated"})
    stream.label(was_escalated, checked(was_escalated, 59))
    (higher,) = command("replay", "--rescore", "--threshold", 1).rows
    assert (higher["escalated_after"], higher["refuted_now_missed"]) == (0, 1)


def test_it_goes_on_into_the_database_and_gives_each_event_once_without_a_deleted_posts_words(
    stream, queue_worker, command
):
    events = [screened("a", at, "low_risk") for at in (-90, -60, -59, -58, 0)]
    events += [checked(screened("b"), 1, "unverified", "A secret."), screened("b", 2, "retracted")]
    stream.label(*events, partition=0)
    whole = command("explain", "a") and command("replay")
    stream.drop(stream.topics.labels, stream.read(stream.topics.labels)[1])
    cut = command("replay")
    assert (cut.stdout, cut.stderr) == (whole.stdout, "")
    assert [row["event_id"] for row in cut.rows] == [event.event_id for event in events]
    assert "secret" not in cut.stdout
    assert (
        len(command("replay", "--since", minute(-60).isoformat(), "--until", minute(-58).isoformat()).rows)
        == 2
    )
