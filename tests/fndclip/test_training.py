"""Train, evaluate, calibrate and publish, as a platform would with its moderators' decisions."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.core.failures import Refusal
from streams.core.post import Content, Limits
from streams.fndclip.bundle import read_bundle
from streams.fndclip.engines.int8 import Int8Encoders
from streams.fndclip.features import Featurizer
from streams.fndclip.training.dataset import Dataset
from streams.fndclip.training.examples import EncodedPost
from streams.fndclip.training.split import split_by_story
from streams.text.language import check_languages

SCAMS = ["Miracle pill melts fat", "Secret coin triples your money", "Doctors hide this cancer cure"]
NEWS = ["Road works begin", "The market opens early", "The library extends its hours"]
WHEN = ["today", "tonight", "on Monday", "this week", "in spring", "next month", "at noon", "in March"]


def decisions(scams, news, images=()):
    texts = [
        (f"{what} {when}", label)
        for label, lines in [("fake", scams), ("real", news)]
        for what in lines
        for when in WHEN
    ]
    return [
        {"id": f"d{number}", "text": text, "label": label, "images": image}
        for number, ((text, label), image) in enumerate(
            zip(texts, itertools.chain(images, itertools.repeat([])), strict=False)
        )
    ]


def test_from_decisions_to_a_calibrated_model(factstream, write_posts, picture, tmp_path):
    for number in range(8):
        (tmp_path / f"{number}.png").write_bytes(picture((30 * number, 90, 200)))
    posts = decisions(SCAMS, NEWS * 1, images=([f"{n // 6}.png"] if n % 6 == 0 else [] for n in range(48)))
    training = write_posts([*posts, {"id": "odd", "text": "hm", "label": "satire"}], "training.jsonl")
    model = tmp_path / "model"
    trained = factstream("train", training, "--out", model, code=1)
    assert "line 49: label: Input should be 'fake' or 'real'" in trained.stderr
    assert trained.rows[0]["model"] == read_bundle(model).version
    assert "training.jsonl" in read_bundle(model).card

    unseen = decisions(["Miracle drink cures every disease"], ["The swimming pool reopens"])
    attack = {
        "id": "<i>",
        "text": "Road works begin <script>alert(1)</script>",
        "label": "fake",
        "images": ["0.png"],
    }
    report = tmp_path / "report.html"
    (scores,) = factstream(
        "evaluate", write_posts([*unseen, attack]), "--model", model, "--report", report
    ).rows
    assert scores["auc"] > 0.85
    assert scores["auc_interval"][0] <= scores["auc"] <= scores["auc_interval"][1]
    page = report.read_text()
    assert (page.count("data:image/svg+xml"), page.count("data:image/jpeg")) == (3, 1)
    assert "&lt;script&gt;" in page
    assert "<script" not in page

    traffic = write_posts([{"id": post["id"], "text": post["text"]} for post in unseen])
    (figures,) = factstream("calibrate", traffic, "--escalate", "0.25", "--model", model, "--rate", "2").rows
    assert figures["checks_a_day"] == 43_200
    events = factstream("label", traffic, "--model", model, "--screen-only").rows
    assert sum(event["label"] == "escalated" for event in events) == 4
    assert {(event["model"], event["threshold"]) for event in events} == {
        (figures["model"], figures["threshold"])
    }
    assert figures["model"] != scores["model"]


@pytest.mark.parametrize(
    ("posts", "words"),
    [
        (decisions(SCAMS, NEWS)[20:28], "too few posts for training: 4 fake and 4 real"),
        (decisions(SCAMS, []), "only one class for training: 24 fake and 0 real"),
    ],
)
def test_posts_that_cannot_train_a_model_are_refused(write_posts, posts, words):
    with pytest.raises(Refusal, match=words):
        Dataset([write_posts(posts)], Limits()).check(print, 10, "training")


def test_each_distinct_text_and_image_is_encoded_once(starter, photos):
    class Counting(Int8Encoders):
        texts = images = 0

        def encode_texts(self, texts):
            self.texts += len(texts)
            return super().encode_texts(texts)

        def encode_images(self, images):
            self.images += len(images)
            return super().encode_images(images)

    encoding, cache = starter.manifest.encoding, {}
    encoders = Counting(encoding)
    contents = [
        Content(text=f"Same words https://example.org/{n}", images=(photos["sunset"],)) for n in range(5)
    ]
    for _ in range(2):
        Featurizer(encoding, encoders, cache)(contents)
    assert (encoders.texts, encoders.images) == (1, 1)


@given(
    st.lists(
        st.tuples(st.booleans(), st.integers(0, 40), st.integers(0, 90), st.integers(0, 90)), min_size=4
    ),
    st.integers(0, 9),
)
def test_no_group_image_or_text_is_on_both_sides(posts, seed):
    posts = [(True, 98, 98, 98), (False, 99, 99, 99), (True, 97, 97, 97), (False, 96, 96, 96), *posts]
    examples = [
        EncodedPost(None, fake, f"g{group}", frozenset({f"t{text}", f"i{image}"}))
        for fake, group, text, image in posts
    ]
    train, valid = split_by_story(examples, seed)
    links = [
        {link for example in side for link in (example.group, *example.parts)} for side in (train, valid)
    ]
    assert links[0].isdisjoint(links[1])
    assert len(train) + len(valid) == len(posts)
    assert {example.fake for example in train} == {example.fake for example in valid} == {True, False}


def test_one_story_cannot_be_split():
    with pytest.raises(Refusal, match="pass --valid"):
        split_by_story([EncodedPost(None, n % 2 == 0, "storm", frozenset({str(n)})) for n in range(30)], 0)


@pytest.mark.parametrize(
    ("codes", "words"), [(["english"], "not a language code"), (["he"], "the posts are in en")]
)
def test_languages_that_would_leave_the_posts_unscored_are_refused(codes, words):
    with pytest.raises(Refusal, match=words):
        check_languages(codes, main=["en"])
