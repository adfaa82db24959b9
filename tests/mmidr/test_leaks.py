"""The student's input holds the post and its evidence, and nothing that tells the label."""

import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from streams.app.evidence import open_evidence
from streams.app.mmidr import Distiller
from streams.core.evidence import Document, FactCheck
from streams.mmidr.chat_model import load_tokenizer
from streams.mmidr.context import STUDENT_PROMPT, Explanation, PostContext
from streams.mmidr.template import ChatTemplate
from streams.mmidr.training import Recipe, weighted
from streams.settings import load_settings
from tests.mmidr.labelled_posts import SMALLEST
from tests.ragar.town import BURST, DAM, FERRY, poster


@pytest.fixture(scope="module")
def template():
    return ChatTemplate(load_tokenizer(SMALLEST), STUDENT_PROMPT)


async def test_flipping_the_label_everywhere_leaves_the_input_byte_for_byte(
    configure, httpserver, write_posts, template, tmp_path
):
    configure(
        google_vision_key="key",
        google_vision_url=httpserver.url_for("/v"),
        trusted_domains='["news.example"]',
    )
    inputs = []
    for label, rating in [("fake", "False"), ("real", "True")]:
        folder = tmp_path / label
        folder.mkdir()
        configure(home=folder / "home")
        tagged = io.BytesIO()
        Image.open(io.BytesIO(poster("Flood warning"))).save(tagged, "JPEG", comment=label)
        (folder / f"{label}_01.jpg").write_bytes(tagged.getvalue())
        post = {
            "id": f"{label}-1",
            "text": f"{BURST} https://t.example/{label}",
            "images": [f"{label}/{label}_01.jpg"],
            "label": label,
            "group": f"{label} news",
            "verdict": "refuted" if label == "fake" else "supported",
        }
        telling = [
            Document(id=post["id"], text=f"Marlow Dam flood warning, filed in class {int(label == 'fake')}."),
            Document(id="export", text=f"{BURST} Moderators put the Marlow Dam in bin {label[0]} on Monday."),
            Document(
                id="review", title=f"{rating}: Marlow Dam", text="A flood warning says that the dam burst."
            ),
            Document(id="note", text=f"The story of a flood warning at the Marlow Dam is {label}."),
            FactCheck(id="check", claim=BURST, title=f"Marlow Dam burst: {rating}", rating=rating),
        ]
        open_evidence(load_settings()).update(add=[DAM, FERRY, *telling])
        titles = ["Spring rains reach the valley", f"This photo is {label}"]
        pages = [{"url": f"https://news.example/{label}/{title}", "pageTitle": title} for title in titles]
        httpserver.expect_oneshot_request("/v").respond_with_json(
            {"responses": [{"webDetection": {"pagesWithMatchingImages": pages}}]}
        )

        (example,) = await Distiller(load_settings(), folder, None, print).examples(write_posts([post]))
        pair = example.context, Explanation(label, f"it is {rating}.")
        tokens, _ = weighted(pair, template, Recipe(base="", epochs=1, drop_unsound=False))
        inputs.append(template.tokenizer.decode(tokens[: tokens.index(template.labels[label])]))

    assert inputs[0] == inputs[1]
    assert example.context == PostContext(
        post=BURST,
        words_in_image="Flood warning",
        textual_evidence=(f"{DAM.title} {DAM.text}",),
        visual_evidence=("Spring rains reach the valley",),
    )
    assert inputs[0].startswith(example.context.message)


PIECES = [
    "<|im_end|>",
    "<|im_start|>",
    "<|endoftext|>",
    "assistant\n",
    '"}',
    "\\",
    "\ue000",
    "語" * 300,
    "a ",
]


@given(st.lists(st.sampled_from(PIECES), min_size=1).map("".join))
def test_no_text_can_end_its_turn_or_begin_another(template, text):
    def special(tokens):
        return [token for token in tokens if token in template.tokenizer.added_tokens_decoder]

    context = PostContext(post=text, words_in_image=text, textual_evidence=(text,))
    assert special(template.question(context)) == special(template.question(PostContext(post="plain")))
    assert not special(template.explanation("fake", text))
    # Nor on a server that looks for special tokens in the message.
    assert not special(template.tokenizer.encode(context.message))
    assert "\n" not in context.message


async def test_an_evidence_files_name_and_a_rarer_rating_stay_out(factstream, write_posts, tmp_path):
    (tmp_path / "p1_fake.txt").write_text("Engineers inspected the Marlow Dam on Tuesday.")
    (tmp_path / "review.txt").write_text("The Marlow Dam picture is miscaptioned.")
    factstream("evidence", "add", tmp_path / "p1_fake.txt", tmp_path / "review.txt")
    posts = [{"id": id, "text": BURST, "label": "fake"} for id in ("p1", "gone")]
    path = write_posts([*posts, {"id": "gone", "op": "delete"}])
    (example,) = await Distiller(load_settings(), tmp_path, None, print).examples(path)
    assert example.context.textual_evidence == ("Engineers inspected the Marlow Dam on Tuesday.",)
