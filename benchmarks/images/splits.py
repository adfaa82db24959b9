"""The photos and fonts that the gate and the thresholds were chosen on, and those that are reported on.

The fonts are Debian's: fonts-dejavu-core, -liberation, -noto-core, -open-sans, -roboto-unhinted, -comic-neue.
"""

import random
import re
from pathlib import Path

from PIL import Image

from benchmarks.known_claims.splits import Half
from streams.intake.decoding import decode
from streams.vision.views import ImageReader

BANKED = 1500
FITTED_FONTS = [
    "DejaVuSans.ttf",
    "DejaVuSerif-Bold.ttf",
    "DejaVuSansMono.ttf",
    "NotoSans-Regular.ttf",
    "NotoSerif-Regular.ttf",
    "OpenSans-CondBold.ttf",
    "OpenSans-ExtraBold.ttf",
    "OpenSans-LightItalic.ttf",
]
REPORTED_FONTS = [
    "Roboto-Regular.ttf",
    "LiberationSans-Regular.ttf",
    "LiberationSerif-Regular.ttf",
    "LiberationMono-Regular.ttf",
    "ComicNeue-Regular.otf",
]
REPORTED_MEME_FONTS = ["RobotoCondensed-Bold.ttf", "Roboto-Black.ttf", "LiberationSansNarrow-Bold.ttf"]


def fonts(names: list[str]) -> list[Path]:
    installed = {path.name: path for path in Path("/usr/share/fonts").rglob("*.?tf")}
    return [installed[name] for name in names]


def opened(path: Path) -> Image.Image:
    return decode(path.read_bytes(), 1024)


def words_in(path: Path) -> int:
    """As OCR finds them."""
    return len(re.findall(r"[^\W\d]{2,}", " ".join(ImageReader().read([path.read_bytes()]).texts)))


def tuning_photos(data: Path) -> list[Path]:
    return _photos(data, "fakeddit/valid", "mediaeval2016/train")


def reported_photos(data: Path) -> tuple[list[Path], list[Path]]:
    """Those to bank, and others. The gate is fitted on the first too."""
    photos = _photos(data, "fakeddit/train", "fakeddit/test", "mediaeval2016/test", "verite/posts")
    return photos[:BANKED], photos[BANKED:]


def _photos(data: Path, *names: str) -> list[Path]:
    paths = {
        (data / name).parent.absolute() / image
        for name in names
        for post in Half(data, 0).whole(name)
        for image in post["images"]
    }
    return random.Random(0).sample(sorted(paths), len(paths))
