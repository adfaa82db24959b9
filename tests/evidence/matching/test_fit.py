import json

import numpy as np
import pytest

from streams.core.evidence import FactCheck
from streams.core.failures import Refusal
from streams.evidence.matching.heads import Features, read_heads
from streams.evidence.matching.regression import Example, FitOptions, fit_head, refit_head

CHECKS = [
    FactCheck(id="radish", claim="Eating raw radishes cures asthma.", rating="False"),
    FactCheck(id="tax", claim="The government will tax rainwater collected in gardens.", rating="False"),
]


def examples(count, seed):
    random = np.random.default_rng(seed)
    for number in range(count):
        is_positive = number % 2 == 0
        features = Features([100 + 5 * random.normal(2 * is_positive)], random.normal(size=8))
        yield Example(features, is_positive, str(number), str(number), sets_threshold=not is_positive)


def test_a_new_head_lets_through_the_asked_share_of_negatives_that_it_has_not_seen():
    head = fit_head(list(examples(4000, 0)), FitOptions(0.05, false_alarms=0.1), 2000, "test")
    passed = np.array([head(example.features) >= 0.5 for example in examples(4000, 1)])
    assert passed[1::2].mean() == pytest.approx(0.1, abs=0.02)
    assert passed[::2].mean() == pytest.approx(0.76, abs=0.04)


def test_a_few_odd_examples_that_are_nearly_alike_hardly_move_a_head():
    head = fit_head(list(examples(4000, 0)), FitOptions(0.05, false_alarms=0.1), 2000, "test")
    odd = [Example(Features([110 - n / 100], np.full(8, n / 100)), n > 2, "", "") for n in range(5)]
    moved = refit_head(odd, head)
    assert max(abs(moved(e.features) - head(e.features)) for e in examples(200, 1)) < 0.1


def test_moderators_decisions_move_the_scores_their_way(
    factstream, write, evidence_store, tmp_path, monkeypatch
):
    evidence_store.update(CHECKS)
    fake = [f"Raw radishes cure asthma in {days} days" for days in range(2, 6)]
    real = [
        f"The government will pay for {litres} litres of rainwater tank in gardens" for litres in range(2, 8)
    ]
    decided = [{"id": text, "text": text, "label": "fake", "group": "radish"} for text in fake]
    decided += [{"id": text, "text": text, "label": "real", "group": "tax"} for text in real]
    decided += [{"id": "gone", "text": "Words.", "label": "real", "group": "withdrawn"}]
    unseen = write(
        "unseen.jsonl", [{"id": 1, "text": "The government will pay for rainwater tanks in gardens"}]
    )

    def score():
        return factstream("evidence", "match", unseen).rows[0]["matches"][0]["score"]

    before = score()
    fitted = factstream("evidence", "fit", write("posts.jsonl", decided), "--out", tmp_path / "heads", code=1)
    assert "post gone: the index has no fact-check withdrawn" in fitted.stderr
    assert fitted.rows[0]["english_states"] == {"positive": 4, "negative": 6}
    assert read_heads().version in (tmp_path / "heads/README.md").read_text()
    monkeypatch.setenv("FACTSTREAM_MATCH_HEADS", str(tmp_path / "heads"))
    assert 1 - score() > 1.5 * (1 - before)


def test_remarks_move_only_the_heads_that_read_remarks(factstream, write, evidence_store, tmp_path):
    evidence_store.update(CHECKS)
    stances = {"Pure gold": "spreads", "Pure fiction": "disputes", "Says who?": "doubts"}
    rows = [
        {"id": text, "text": text, "stance": stance, "is_remark": True} for text, stance in stances.items()
    ]
    fitted = factstream("evidence", "fit", write("remarks.jsonl", rows), "--out", tmp_path / "heads")
    assert fitted.rows[0]["english_remark_doubts"] == {"positive": 2, "negative": 1}
    old, new = read_heads().heads, read_heads(tmp_path / "heads").heads
    assert {name for name in old if old[name].weights != new[name].weights} == {
        f"{model}_{question}"
        for model in ("english", "multilingual")
        for question in ("remark_doubts", "remark_disputes")
    }


def test_a_fit_from_nothing_refuses_too_few_posts(factstream, write, evidence_store, tmp_path):
    evidence_store.update(CHECKS)
    posts = write("posts.jsonl", [{"id": 1, "text": CHECKS[0].claim, "matches": ["radish"]}])
    refused = factstream("evidence", "fit", posts, "--afresh", "--out", tmp_path / "heads", code=2)
    assert "needs 20 examples of each kind" in refused.stderr
    assert not (tmp_path / "heads").exists()


def test_heads_that_are_missing_damaged_or_for_other_models_are_refused(tmp_path):
    with pytest.raises(Refusal, match="holds no heads"):
        read_heads(tmp_path)
    stored = read_heads().model_dump()
    stored["heads"]["screen"]["weights"] = [1.0]
    for content, cause in [(stored, "do not fit"), (stored | {"format_version": 2}, "later release")]:
        (tmp_path / "heads.json").write_text(json.dumps(content))
        with pytest.raises(Refusal, match=cause):
            read_heads(tmp_path)
