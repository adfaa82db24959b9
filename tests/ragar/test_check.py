"""`factstream check`, and the scores that `evaluate` prints."""

import json

import pytest
from rich.console import Console

from streams.app.verifier import score_verifier
from streams.cli.check import question_tree
from streams.core.post import LabelledPost
from streams.settings import load_settings
from tests.ragar.town import BURST, SUNDAYS, poster


def test_a_text_and_an_image_give_one_verify_event(factstream, endpoint, tmp_path):
    (tmp_path / "a.jpg").write_bytes(poster())
    [row] = factstream("check", BURST, "--image", tmp_path / "a.jpg", "--strategy", "corag").rows
    assert (row["stage"], row["label"], row["verdict"]["strategy"]) == ("verify", "refuted", "corag")
    assert row["verdict"]["image_context"] == "A poster."


def test_a_bad_line_is_named_and_a_private_post_is_not_read(factstream, endpoint):
    lines = [{"id": "a", "text": SUNDAYS, "visibility": "private"}, {"id": "b"}, {"id": "c", "text": BURST}]
    result = factstream("check", "--posts", "-", stdin="\n".join(map(json.dumps, lines)), code=1)
    assert [(row["post_id"], row["label"]) for row in result.rows] == [("a", "unscored"), ("c", "refuted")]
    assert "2" in result.stderr
    assert SUNDAYS not in json.dumps(endpoint.requests)


@pytest.mark.parametrize("arguments", [[], ["text", "--posts", "-"], ["text", "--image", "missing.jpg"]])
def test_a_wrong_call_exits_with_2(factstream, arguments):
    assert not factstream("check", *arguments, code=2).rows


async def test_the_tree_shows_what_was_kept_and_dropped_as_plain_text(verify, endpoint):
    [event] = await verify(f"[red]{BURST}\x1b[2J")
    console = Console(width=200, record=True)
    console.print(question_tree(event))
    shown = console.export_text()
    assert (shown.count("kept"), shown.count("dropped")) == (1, 2)
    assert "https://water.example/dam" in shown
    assert "[red]" in shown
    assert "\x1b" not in shown


def test_scores_count_true_claims_that_were_refuted(endpoint, tmp_path):
    endpoint.replies["WrittenClaim"] = lambda data: {"claim": data["post"].replace("Hello.", "")}
    truths = {BURST: "refuted", SUNDAYS: "supported", "Hello.": "supported", "Not labelled.": None}
    posts = [LabelledPost(id=text, text=text, verdict=verdict) for text, verdict in truths.items()]
    scores = score_verifier(load_settings(), posts, tmp_path)
    assert scores | {"seconds_per_claim": None} == {
        "strategy": "torag",
        "claims": 3,
        "macro_f1": 0.222,
        "decided": 0.667,
        "precision": 0.5,
        "true_claims_refuted": 0.5,
        "calls_per_claim": 3.67,
        "seconds_per_claim": None,
        "reasons": {"no_claim": 1},
    }
