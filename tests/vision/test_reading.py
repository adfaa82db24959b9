import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

from streams.vision import ocr
from streams.vision.layout import Line, text_of
from streams.vision.pdq import pdq_hashes
from streams.vision.views import ImageReader, summarize
from tests.ragar.town import poster
from tests.vision.pictures import encoded, scene, screenshot

SENTENCE = "The bridge over the Anker will close for good on 12 May."
read = ImageReader().read


def with_sentence(size, place):
    image = Image.new("RGB", size, "white")
    ImageDraw.Draw(image).text(place, SENTENCE, "black", ImageFont.load_default(32))
    return encoded(image, "PNG", compress_level=1)


def test_wrapped_lines_are_joined_and_blocks_are_kept_apart():
    image = poster("The bridge will close", "on 12 May.", "", "", "", "Town Gazette")
    assert read([image]).texts == ("The bridge will close on 12 May.\nTown Gazette",)


def test_a_screenshot_passes_the_gate_and_is_read_without_its_names_times_and_counts():
    image = encoded(screenshot("The bridge will close", "on 12 May."), quality=40)
    assert ImageReader().read_likely([image]) == (("The bridge will close on 12 May.",), True)


@pytest.mark.parametrize("ink", ["white", "black", "grey", "yellow", (255, 255, 255, 110)], ids=str)
def test_words_of_any_shade_are_read_on_a_transparent_background(ink):
    image = Image.new("RGBA", (1000, 500))
    ImageDraw.Draw(image).text((20, 200), SENTENCE, ink, ImageFont.load_default(32))
    assert ImageReader().read_likely([encoded(image, "PNG")]) == ((SENTENCE,), True)


def test_faint_words_are_read_on_a_transparent_strip_beside_an_opaque_photo():
    image = Image.new("RGBA", (1000, 700))
    image.paste(scene(1), (180, 200))
    ImageDraw.Draw(image).text((20, 80), SENTENCE, (255, 255, 255, 120), ImageFont.load_default(32))
    assert read([encoded(image, "PNG")]).texts == (SENTENCE,)


@pytest.mark.parametrize("size", [(1400, 3400), (1240, 1754), (1920, 1080)])
def test_a_page_of_small_print_passes_the_gate(size):
    page, words = Image.new("RGB", size, "white"), SENTENCE.split()
    lines = (" ".join(random.Random(row).choices(words, k=size[0] // 55)) for row in range(size[1] // 30))
    ImageDraw.Draw(page).text((30, 20), "\n".join(lines), "black", ImageFont.load_default(22), spacing=9)
    assert summarize(encoded(page)).may_hold_words


def test_the_pieces_of_an_arabic_line_are_joined_from_the_right():
    pieces = [Line("غدا", 0, 0, 60, 28), Line("سيغلق", 70, 0, 150, 28), Line("الجسر", 160, 0, 240, 28)]
    assert text_of(pieces) == "الجسر سيغلق غدا"


def test_pictures_without_words_do_not_pass_the_gate(examples):
    for name in ("sunset", "earth-from-moon"):
        assert not summarize((examples / f"images/{name}.jpg").read_bytes()).may_hold_words


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        (["Ann Lee @annlee · 4h", "Bees can count.", "12 comments 3 shares"], "Bees can count."),
        (["Ann Lee", "Yesterday at 10:42", "Bees can count. 10:43 PM"], "Bees can count."),
        (["Tolls have risen by", "300%"], "Tolls have risen by 300%"),
        (["The dam burst in", "May 2020."], "The dam burst in May 2020."),
        (["5G", "kills birds"], "5G kills birds"),
        (["大坝已经", "决堤了"], "大坝已经决堤了"),
    ],
)
def test_only_what_an_app_drew_is_left_out(rows, kept):
    assert text_of(Line(row, 0, 30 * n, 400, 30 * n + 28) for n, row in enumerate(rows)) == kept


@pytest.mark.parametrize(
    ("size", "place"), [((1080, 8000), (30, 2290)), ((8000, 500), (900, 200))], ids=["tall", "wide"]
)
def test_a_line_across_the_edge_of_a_tile_is_read_whole(size, place):
    assert ImageReader().read_likely([with_sentence(size, place)]) == ((SENTENCE,), True)


def test_an_image_that_is_damaged_too_tall_or_past_the_limit_on_work_is_not_wholly_read(monkeypatch):
    assert not read([b"not an image"]).is_whole
    assert not read([with_sentence((200, 9000), (0, 0))]).is_whole
    monkeypatch.setattr("streams.vision.views._LETTERS_OF_A_POST", 110)
    assert read([with_sentence((1000, 200), (20, 80))]) == ((), False)


def test_an_image_full_of_words_does_not_hide_the_next(monkeypatch):
    monkeypatch.setattr("streams.vision.views._LETTERS_OF_A_POST", 400)
    words = read(
        [
            encoded(screenshot(*["All work and no play makes a dull day."] * 9)),
            with_sentence((1000, 240), (20, 80)),
        ]
    )
    assert (words.texts[-1], words.is_whole) == (SENTENCE, False)


def test_a_further_script_reads_the_lines_that_the_first_model_cannot(monkeypatch):
    """Those models do not download everywhere, so the shipped one stands in for one."""
    shipped, image = ocr._recognizer(None), with_sentence((1000, 220), (20, 80))
    blind = lambda strip: shipped(np.full_like(strip, 255))  # noqa: E731
    monkeypatch.setattr(ocr, "_recognizer", lambda script: shipped if script == "thai" else blind)
    assert read([image]) == ((), False)
    assert ImageReader(("greek", "thai")).read([image]) == ((SENTENCE,), True)


@settings(max_examples=20)
@given(st.integers(1, 40), st.sampled_from([1, 2, 17, 41, 3000]), st.booleans(), st.booleans())
def test_an_image_of_any_shape_without_words_has_none(short, long, is_tall, is_blank):
    pixels = np.random.default_rng(0).integers(0, 1 if is_blank else 256, (short, long, 3), np.uint8)
    image = encoded(Image.fromarray(pixels.swapaxes(0, 1) if is_tall else pixels), "PNG")
    assert len("".join(read([image]).texts)) < 5
    assert not (is_blank and summarize(image).fingerprints)


@pytest.mark.parametrize(
    ("name", "metas"),
    [
        ("sunset", "d6663c999336ccce9b317c8c8636c1c33d893c3cc363c3c33c3c3c9ec3e12663"),
        ("flooded-street", "823cba69dcc39783a59b681cb879bac387c35c467cd460b4c32c67945e26b1eb"),
    ],
)
def test_pdq_agrees_with_metas_implementation(examples, name, metas):
    ours, _ = pdq_hashes(Image.open(examples / f"images/{name}.jpg"))
    assert (int.from_bytes(ours) ^ int(metas, 16)).bit_count() <= 4
