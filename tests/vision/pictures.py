"""Drawn stand-ins for photos and screenshots."""

import io
import random

from PIL import Image, ImageDraw, ImageFilter, ImageFont


def encoded(image, kind="JPEG", **options):
    data = io.BytesIO()
    image.save(data, kind, **options)
    return data.getvalue()


def scene(seed):
    """Overlapping shapes of many sizes, which have details all over as a photo has."""
    chance, image = random.Random(seed), Image.new("RGB", (640, 480), "grey")
    draw = ImageDraw.Draw(image)
    for number in range(1, 120):
        x, y, size = chance.randrange(640), chance.randrange(480), 400 / number**0.6
        corners = [(x + chance.uniform(-size, size), y + chance.uniform(-size, size)) for _ in range(4)]
        draw.polygon(corners, tuple(chance.randrange(256) for _ in range(3)))
    return image.filter(ImageFilter.GaussianBlur(1))


def screenshot(*lines, photo=None):
    image, font = (
        Image.new("RGB", (720, 300 + 40 * len(lines) + 480 * bool(photo)), "white"),
        ImageFont.load_default(28),
    )
    draw = ImageDraw.Draw(image)
    draw.text((100, 20), "Marlow Town Watch\n@marlowwatch", "#555", font)
    draw.text((24, 130), "\n".join(lines), "black", font, spacing=10)
    if photo:
        image.paste(photo, (24, 150 + 40 * len(lines)))
    draw.text(
        (24, image.height - 120), "9:14 AM · Nov 3, 2026\n310 Reposts    4.8K Likes", "#555", font, spacing=24
    )
    return image
