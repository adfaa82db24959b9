"""Rebuilds the gate that the package ships.

    python -m benchmarks.images.fit_gate DATA

OCR labels the photos. Drawn screenshots, pages, memes and captions add images with words.
"""

import random
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

from benchmarks.images.drawing import Artist, encoded
from benchmarks.images.splits import FITTED_FONTS, fonts, opened, reported_photos, tuning_photos, words_in
from benchmarks.known_claims.splits import Half
from streams.core.concurrency import image_pool
from streams.vision.encoder import encode
from streams.vision.gate import GATE
from streams.vision.views import views_of

WORDS_OF_A_CLAIM = 5
WORDLESS_PASSED = 0.06


def examples(path: Path, texts: list[str], faces: list[Path]) -> Iterator[tuple[str, bytes]]:
    """Each with its kind. A photo with only a few words is neither."""
    artist = Artist(faces, chance := random.Random(path.name))
    photo, words, text = opened(path), words_in(path), chance.choice(texts)
    if words == 0 or words >= WORDS_OF_A_CLAIM:
        yield "photo with words" if words else "wordless", path.read_bytes()
        yield "photo with words" if words else "wordless crop", encoded(artist.cropped(photo, 0.9), 60)
    short = " ".join(text.split()[: chance.randint(WORDS_OF_A_CLAIM, 20)])
    drawn = {
        "screenshot": lambda: artist.screenshot(text, photo if chance.random() < 0.4 else None),
        "page": lambda: artist.page(text),
        "meme": lambda: artist.meme(short, photo),
        "caption": lambda: artist.captioned(short, photo),
        "overlay": lambda: artist.overlaid(short, photo),
        "card": lambda: artist.overlaid(
            short, Image.new("RGB", (900, chance.randint(400, 1600)), photo.getpixel((0, 0)))
        ),
    }
    kind = chance.choice(list(drawn))
    yield kind, encoded(drawn[kind](), chance.randint(40, 95))


def main(data: Path) -> None:
    texts = [post["text"] for post in Half(data, 0).by_line("ordinary/posts") if len(post["text"]) > 30]
    photos, faces = tuning_photos(data) + reported_photos(data)[0], fonts(FITTED_FONTS)

    def encoded_examples(path: Path) -> list[tuple[str, str, np.ndarray]]:
        views = ((kind, views_of(image)) for kind, image in examples(path, texts, faces))
        return [(path.name, kind, encode(each[0]).states) for kind, each in views if each]

    rows = [row for found in image_pool().map(encoded_examples, photos) for row in found]
    groups, kinds, states = map(np.array, zip(*rows, strict=True))
    has_words, mean, spread = ~np.char.startswith(kinds, "wordless"), states.mean(0), states.std(0)
    model, standard = LogisticRegression(C=0.005, max_iter=1000), (states - mean) / spread
    logits = cross_val_predict(
        model, standard, has_words, groups=groups, cv=GroupKFold(5), method="decision_function"
    )
    threshold = np.quantile(logits[kinds == "wordless"], 1 - WORDLESS_PASSED)
    for kind in sorted(set(kinds)):
        print(f"{kind}: {(logits[kinds == kind] >= threshold).mean():.1%} of {(kinds == kind).sum()} pass")
    weights = model.fit(standard, has_words).coef_[0] / spread
    np.save(GATE, np.float32([*weights, model.intercept_[0] - weights @ mean - threshold]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
