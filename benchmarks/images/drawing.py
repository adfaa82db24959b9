"""Draws screenshots and memes, and edits photos, as people do before they post them."""

import io
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps, ImageStat

THEMES = [
    ("#ffffff", "#0f1419", "#536471"),
    ("#000000", "#e7e9ea", "#71767b"),
    ("#15202b", "#f7f9f9", "#8b98a5"),
    ("#f0f2f5", "#050505", "#65676b"),
    ("#dcf8c6", "#111b21", "#667781"),
    ("#fdf6e3", "#3b3226", "#8a7f6d"),
]
NAMES = ["Dana Whitlock", "The Morning Ledger", "kev", "Patriot Mom of Three", "Dr. R. Okafor", "Lu Vance"]


def encoded(image: Image.Image, quality: int | None = 90) -> bytes:
    """A JPEG or, with no quality, a PNG."""
    data = io.BytesIO()
    image.save(data, "JPEG", quality=quality) if quality else image.save(data, "PNG", compress_level=1)
    return data.getvalue()


def _wrapped(text: str, font: ImageFont.FreeTypeFont, width: float) -> list[str]:
    lines = [""]
    for word in text.split():
        if lines[-1] and font.getlength(f"{lines[-1]} {word}") > width:
            lines.append("")
        lines[-1] = f"{lines[-1]} {word}".strip()
    return lines


@dataclass(frozen=True)
class Artist:
    """Every choice of font, size, colour and layout is random."""

    fonts: Sequence[Path]
    random: random.Random

    def screenshot(self, text: str, photo: Image.Image | None = None) -> Image.Image:
        """A post, with a name, a time and counts in one of three layouts, alone or on a phone's screen."""
        choice, number = self.random.choice, self.random.randint
        width, (paper, ink, faint) = choice([480, 600, 750, 1080, 1280]), choice(THEMES)
        size = max(width // number(20, 42), 14)
        font, name = ImageFont.truetype(choice(self.fonts), size), choice(NAMES)
        small, handle = font.font_variant(size=size * 0.85), f"@{name.split()[-1].lower()}{number(1, 99)}"
        clock, counts = f"{number(1, 12)}:{number(10, 59)}", [number(2, 999) for _ in range(3)]
        header, footer = choice(
            [
                (
                    [name, handle],
                    [
                        f"{clock} PM · Mar {number(1, 28)}, 2021 · Twitter for iPhone",
                        "{} Retweets   {} Quote Tweets   {}K Likes",
                    ],
                ),
                ([f"{name}  {handle} · {number(1, 23)}h"], ["{}            {}            {}K"]),
                (
                    [name, f"Yesterday at {clock}"],
                    ["{}     {} comments  {} shares", "Like        Comment        Share"],
                ),
            ]
        )
        image = Image.new("RGB", (width, 6 * width), paper)
        draw, is_whole_screen, y = ImageDraw.Draw(image), self.random.random() < 0.3, size
        if is_whole_screen:
            draw.text((size, size // 2), clock, ink, small)
            draw.text((width - size, size // 2), f"5G {number(10, 99)}%", ink, small, "ra")
            y += 3 * size
        draw.ellipse((size, y, 3.4 * size, y + 2.4 * size), tuple(number(40, 220) for _ in range(3)))
        for row, line in enumerate(header):
            draw.text((4 * size, y + row * 1.25 * size), line, faint if row else ink, small)
        y += round(3.2 * size)
        for line in _wrapped(text, font, width - 2 * size):
            draw.text((size, y), line, ink, font)
            y += round(1.35 * size)
        if photo:
            photo = ImageOps.contain(photo, (round((width - 2 * size) * self.random.uniform(0.6, 1)), width))
            image.paste(photo, (size, y + size // 2))
            y += photo.height + size // 2
        for line in footer:
            draw.text((size, y + size), line.format(*counts), faint, small)
            y += 2 * size
        return image.crop((0, 0, width, max(y + size, is_whole_screen * 2 * width)))

    def page(self, text: str) -> Image.Image:
        """A document, full of small print."""
        width, (paper, ink, _) = self.random.randint(700, 1600), self.random.choice(THEMES)
        image = Image.new("RGB", (width, round(width * self.random.uniform(0.6, 2.5))), paper)
        font = ImageFont.truetype(self.random.choice(self.fonts), size := self.random.randint(14, 30))
        words, pitch = text.split(), size * self.random.uniform(1.2, 1.8)
        for row in range(1, int(image.height / pitch) - 1):
            line = " ".join(self.random.choices(words, k=round(width / size / self.random.uniform(3, 4))))
            ImageDraw.Draw(image).text((size, row * pitch), line, ink, font)
        return image

    def meme(self, text: str, photo: Image.Image) -> Image.Image:
        """Outlined capitals, across the top and the bottom of the photo."""
        image = ImageOps.contain(photo, (side := self.random.choice([500, 700, 1000]), side))
        size = max(round(min((image.width * image.height / len(text)) ** 0.5 * 0.55, image.width / 12)), 10)
        font = ImageFont.truetype(self.random.choice(self.fonts), size)
        lines, draw = _wrapped(text.upper(), font, image.width * 0.94), ImageDraw.Draw(image)
        colour = self.random.choice(["white", "white", "yellow"])
        for row, line in enumerate(lines):
            is_top = row < len(lines) / 2
            y = size * 1.15 * row if is_top else image.height - size * (1.15 * (len(lines) - row) + 0.3)
            outline = {"stroke_width": max(size // 14, 1), "stroke_fill": "black"}
            draw.text((image.width / 2, y + size * 0.1), line, colour, font, "ma", **outline)
        return image

    def captioned(self, text: str, photo: Image.Image) -> Image.Image:
        """On a bar above or below the photo."""
        photo, (paper, ink, _) = ImageOps.contain(photo, (700, 700)), self.random.choice(THEMES)
        font = ImageFont.truetype(self.random.choice(self.fonts), size := self.random.randint(18, 36))
        lines = _wrapped(text, font, photo.width - size)
        bar, is_above = round(size * (1.3 * len(lines) + 1)), self.random.random() < 0.6
        image = ImageOps.expand(photo, (0, bar, 0, 0) if is_above else (0, 0, 0, bar), paper)
        for row, line in enumerate(lines):
            y = size * (0.4 + 1.3 * row) + (0 if is_above else photo.height)
            ImageDraw.Draw(image).text((size / 2, y), line, ink, font)
        return image

    def overlaid(self, text: str, photo: Image.Image) -> Image.Image:
        """Plain letters, anywhere on the photo."""
        image = ImageOps.contain(photo, (900, 900))
        font = ImageFont.truetype(self.random.choice(self.fonts), size := self.random.randint(20, 54))
        lines = _wrapped(text, font, image.width - 2 * size)
        y = self.random.uniform(0, max(image.height - 1.4 * size * len(lines), 0))
        is_dark = ImageStat.Stat(image.crop((0, y, image.width, y + size)).convert("L")).mean[0] < 128
        ImageDraw.Draw(image).text((size, y), "\n".join(lines), "white" if is_dark else "black", font)
        return image

    def cropped(self, photo: Image.Image, share: float) -> Image.Image:
        """Any part that has this share of each side."""
        left, top = (self.random.uniform(0, 1 - share) * side for side in photo.size)
        return photo.crop((left, top, left + share * photo.width, top + share * photo.height))

    def letterboxed(self, photo: Image.Image) -> Image.Image:
        side = round(max(photo.size) * self.random.uniform(1, 1.2))
        image = Image.new("RGB", (side, side * 5 // 4), self.random.choice(["black", "white"]))
        image.paste(photo, ((image.width - photo.width) // 2, (image.height - photo.height) // 2))
        return image

    def edits(self, texts: Sequence[str]) -> dict[str, Callable[[Image.Image], bytes]]:
        def text() -> str:
            return self.random.choice(texts)[:70]

        return {
            "half size, quality 30": lambda photo: encoded(photo.reduce(2), 30),
            "mirrored": lambda photo: encoded(ImageOps.mirror(photo)),
            "cropped to 85%": lambda photo: encoded(self.cropped(photo, 0.85)),
            "cropped to 70%": lambda photo: encoded(self.cropped(photo, 0.7)),
            "letterboxed": lambda photo: encoded(self.letterboxed(photo)),
            "captioned on a bar": lambda photo: encoded(self.captioned(text(), photo)),
            "captioned as a meme": lambda photo: encoded(self.meme(text(), photo)),
            "in a screenshot": lambda photo: encoded(self.screenshot(text(), photo)),
        }
