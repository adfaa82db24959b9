from PIL import Image, ImageDraw

from streams.settings import load_settings
from streams.vision.caption import caption
from tests.vision.pictures import encoded


def test_a_damaged_image_has_no_caption():
    assert caption(b"not an image", "unused") == ""


def test_a_caption_says_what_is_shown():
    image = Image.new("RGB", (400, 400), "white")
    ImageDraw.Draw(image).ellipse((80, 80, 320, 320), "red")
    assert "red" in caption(encoded(image), load_settings().captioner).lower()
