import random
from collections import Counter

import numpy as np
import onnx
import open_clip
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from streams.cache import cache_folder
from streams.core.post import Content
from streams.fndclip import preprocess
from streams.fndclip.encoders import load_clip
from streams.fndclip.engines.interface import ENGINE_VERSION
from streams.fndclip.engines.torch import pad
from streams.fndclip.network import FndClip
from streams.fndclip.preprocess import MAX_PASSAGES, Preprocessor
from streams.fndclip.scorer import Scorer
from streams.text.language import is_foreign


@pytest.fixture(scope="module")
def preprocessor(starter):
    return Preprocessor(starter.manifest.encoding)


def risk(scorer, text="", *images):
    return scorer.score([Content(text=text, images=images)])[0].risk


def test_a_posts_score_does_not_depend_on_its_batch_mates(starter, scorer, contents):
    alone = [scorer.score([content])[0] for content in contents]
    order = random.Random(0).sample(range(len(contents)), len(contents))
    # A new scorer, which remembers no features.
    assert Scorer(starter, "int8").score([contents[i] for i in order]) == [alone[i] for i in order]
    assert len({score.risk for score in alone}) == len(contents)


def test_both_engines_give_what_the_torch_module_gives(starter, scorer, preprocessor, contents):
    reference = Scorer(starter, "torch").score(contents)
    tokens, pixels = preprocessor.tokens([contents[0].text])[0], preprocessor.pixels(contents[0].images[0])
    with torch.inference_mode():
        unpadded, _, _ = FndClip(starter).eval()(
            (pad([tokens.bert]), pad([tokens.clip])),
            (torch.tensor(pixels.resnet[None]), torch.tensor(pixels.clip[None])),
        )
    assert reference[0].risk == pytest.approx(float(unpadded), abs=1e-4)
    for quick, exact in zip(scorer.score(contents), reference, strict=True):
        assert quick.risk == pytest.approx(exact.risk, abs=0.05)
        assert quick.similarity == pytest.approx(exact.similarity, abs=0.01)


def test_our_shortcuts_through_clip_give_what_open_clip_gives(starter, preprocessor, photos):
    source = f"local-dir:{starter.manifest.encoding.clip.fetch()}"
    clip, texts = open_clip.create_model(source).eval(), ["Moon", "It's 42°C in Zürich: wow!", "word " * 90]
    text_tower, image_tower = load_clip(starter.manifest.encoding.clip)
    square = preprocessor.pixels(photos["sunset"]).clip
    with torch.inference_mode():
        ours = text_tower(*pad([each.clip for each in preprocessor.tokens(texts)]))
        np.testing.assert_allclose(ours, clip.encode_text(open_clip.get_tokenizer(source)(texts)), atol=1e-4)
        theirs = clip.encode_image(
            open_clip.image_transform(224, is_train=False)(Image.fromarray(square))[None]
        )
        np.testing.assert_allclose(image_tower(torch.tensor(square[None])), theirs, atol=1e-4)


@pytest.mark.parametrize("part", ["bert", "clip_text", "clip_image"])
def test_only_attentions_own_two_products_are_left_in_float(scorer, part):
    graphs = list(cache_folder().glob(f"fndclip/{part}-{ENGINE_VERSION}-*/graph.onnx"))
    nodes = onnx.load(graphs[0]).graph.node
    operations = Counter(node.op_type for node in nodes if "int8.turn" not in node.input)
    assert operations["MatMul"] == 2 * operations["Softmax"] > 0


def test_the_riskiest_image_counts(scorer, photos):
    each = [risk(scorer, "Look at this", photo) for photo in photos.values()]
    assert min(each) < max(each)
    assert risk(scorer, "Look at this", *photos.values()) == pytest.approx(max(each), abs=1e-4)


def test_a_caption_on_another_storys_photo_is_riskier(scorer, photos):
    caption = "A sailing boat on the sea at sunset"
    true, wrong = scorer.score(
        [Content(text=caption, images=(photos[name],)) for name in ("sunset", "flooded-street")]
    )
    assert wrong.similarity < true.similarity
    assert wrong.risk > true.risk


def test_a_long_text_is_as_risky_as_its_riskiest_passage(scorer, preprocessor):
    harmless = "The council has published the new bus timetable for the winter months. " * 20
    text = harmless + "Unbelievable, a giant shark swimming through the hurricane, share this photo now! " * 9
    each = [risk(scorer, passage) for passage in preprocessor.passages([text])[0]]
    assert risk(scorer, text) == max(each) > each[0]


@given(
    st.lists(st.sampled_from(["word", "unpronounceable", "中", "?!", "[SEP]", "é"]), min_size=1),
    st.integers(1, 900),
)
def test_passages_reach_from_the_start_of_a_text_to_its_end(preprocessor, words, times):
    text = " ".join(["start", *(words * times)[:6000], "end"])
    passages = preprocessor.passages([text])[0]
    assert (passages[0][:5], passages[-1][-3:]) == ("start", "end")
    assert len(passages) == MAX_PASSAGES or "".join(passages) == text
    assert all(len(each.bert) < 140 for each in preprocessor.tokens(passages))


def test_a_post_cannot_write_special_tokens(preprocessor):
    (tokens,) = preprocessor.tokens(["a [SEP] <|endoftext|> b"])
    assert tokens.bert.count(tokens.bert[-1]) == tokens.clip.count(tokens.clip[-1]) == 1


def test_a_damaged_image_leaves_the_post_judged_on_the_rest(scorer, photos):
    damaged = photos["sunset"][:2000]
    partly, nothing = scorer.score(
        [Content(text="Hello", images=(damaged,)), Content(text="https://example.org", images=(damaged,))]
    )
    assert (partly.risk, partly.similarity) == (risk(scorer, "Hello"), None)
    assert "damaged" in partly.skipped_images[0].reason
    assert (nothing.risk, nothing.unscored) == (None, "unreadable")


def test_a_post_that_makes_the_model_fail_costs_no_other(scorer, monkeypatch):
    def fragile(text):
        if "poison" in text:
            raise MemoryError
        return text

    monkeypatch.setattr(preprocess, "fndclip_text", fragile)
    good, bad = scorer.score([Content(text="fine"), Content(text="poison")])
    assert 0 < good.risk < 1
    assert bad.cause == "model_failed"

    monkeypatch.setattr(preprocess, "fndclip_text", lambda text: fragile("poison"))
    with pytest.raises(MemoryError):
        scorer.score([Content(text="when every post fails, the fault is not the post's")])


def test_a_fault_that_every_image_meets_is_not_the_posts(scorer, picture, monkeypatch):
    monkeypatch.delattr(preprocess, "decode")
    with pytest.raises(NameError):
        scorer.score([Content(text="fine", images=(picture("teal"),))])


@pytest.mark.parametrize(
    ("text", "foreign"),
    [
        ("El ayuntamiento ha publicado el nuevo horario de autobuses para el invierno", True),
        ("Die Bibliothek öffnet am Samstag um neun Uhr und schließt um fünf", True),
        ("今天天气很好", True),
        ("Это неправда", True),
        ("crab croissant", False),
        ("¯\\_(ツ)_/¯", False),
        ("The sign said 禁止吸烟, which means that you may not smoke in here", False),
        ("#LoQueNadieTeCuentaDelHuracán https://example.org/es/la-verdad-sobre-el-huracan wow", False),
        ("😀😀😀 \x7f\ufffe", False),
    ],
)
def test_a_post_plainly_in_another_language_is_unscored(scorer, text, foreign):
    assert is_foreign(text, ["en"]) == foreign
    assert (scorer.score([Content(text=text)])[0].unscored == "language") == foreign
