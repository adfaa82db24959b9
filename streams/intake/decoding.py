"""The one place that decodes untrusted images."""

import io
import math
import re
import threading
import uuid
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress

import numpy as np
import pi_heif
from PIL import Image, ImageDraw, ImageOps, UnidentifiedImageError

from streams.core.memory import release_free_memory
from streams.core.post import Content

_IMAGE_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "AVIF", "HEIF", "BMP")
_SCALED_SIDE = 1024
READ_SIDE = 2048
_SMALLEST_SIDE = 64
# A long image, such as a screenshot of a thread, is scaled to other limits, so that its words stay legible.
_LONG_RATIO, _LONG_BOX = 2.5, (800, 8192)
# A plain JPEG is decoded at a reduced size, for a fraction of the work.
_JPEG_SAVING = 8
_HUGE_PIXELS = 13_000_000
# A file of a few bytes can have any size, and these decoders hold 8 to 16 bytes for each pixel. At these
# sizes each takes up to about 450 MB. Run-length BMP is decoded by a slow loop in Python.
_MOST_MEGAPIXELS = {"WEBP": 25, "AVIF": 34, "HEIF": 51, "progressive JPEG": 51, "run-length BMP": 4}
# Each row costs memory of its own. No JPEG is longer than this.
_LONGEST_SIDE = 65_535
# Each scan of a progressive JPEG is a pass over the whole image. A photo has about ten.
_MOST_SCANS = 100
_JPEG_SCAN = re.compile(rb"\xff\xda\x00[\x08\x0a\x0c\x0e][\x01-\x04]")
_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_one_huge_image = threading.Lock()

# `check_size` holds the operator's limit instead, before anything is decoded.
Image.MAX_IMAGE_PIXELS = None
warnings.simplefilter("ignore", Image.DecompressionBombWarning)
pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


class BadImage(Exception):
    """This image cannot be used. The post is judged on the rest, and its event says so."""

    def __init__(self, reason: str, *, temporary: bool = False) -> None:
        super().__init__(reason)
        self.temporary = temporary


def check_size(data: bytes, max_pixels: int) -> int:
    """The work of decoding it, in pixels. Refuses an image that is over a limit, and decodes nothing."""
    # Merely opening a GIF or a WebP can allocate its canvas, so Pillow must know. It refuses at twice this.
    Image.MAX_IMAGE_PIXELS = math.ceil(max_pixels / 2)
    try:
        with _opened(data) as image:
            encoding, (width, height) = _encoding(image), image.size
    except Image.DecompressionBombError:
        raise BadImage(f"over max_image_pixels ({max_pixels})") from None
    finally:
        Image.MAX_IMAGE_PIXELS = None
    if (most := _MOST_MEGAPIXELS.get(encoding)) and width * height > most * 10**6:
        raise BadImage(f"over {most} megapixels, the limit for {encoding}")
    if max(width, height) > _LONGEST_SIDE:
        raise BadImage(f"over {_LONGEST_SIDE} pixels on one side")
    if encoding == "progressive JPEG" and len(_JPEG_SCAN.findall(data)) > _MOST_SCANS:
        raise BadImage(f"over {_MOST_SCANS} scans, the limit for {encoding}")
    return width * height // (_JPEG_SAVING if encoding in {"JPEG", "MPO"} else 1)


def _encoding(image: Image.Image) -> str:
    if image.format in {"JPEG", "MPO"} and image.info.get("progressive"):
        return "progressive JPEG"
    if image.format == "BMP" and image.info["compression"] in {1, 2}:
        return "run-length BMP"
    return str(image.format)


def decode(data: bytes, side: int, background: str | None = None) -> Image.Image:
    """The first frame as a viewer shows it, in RGB. A JPEG is reduced, but not below `side` pixels.

    By default, transparent areas get a shade on which the rest can be seen.
    """
    with _opened(_with_end_marker(data)) as opened:
        image = _load(opened, side)
        with suppress(Exception):  # A viewer ignores damaged EXIF, on which Pillow raises all kinds of error.
            ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I"):
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        if image.has_transparency_data:
            image = image.convert("RGBA")
            behind = Image.new("RGBA", image.size, background or _contrasting_background(image))
            image = Image.alpha_composite(behind, image)
        return image.convert("RGB")


def _contrasting_background(image: Image.Image) -> str:
    """The one that fewest edges of the drawing would blend into. Letters have many edges."""
    rises = np.diff(np.asarray(image.getchannel("A"), np.int16))
    shades = np.asarray(image.convert("L"))[:, 1:]
    (dark, middling, light), _ = np.histogram(shades[rises > 0], 3, (0, 255), weights=rises[rises > 0] / 255)
    blending = {"white": light, "black": dark, "grey": middling}
    return min(blending, key=blending.__getitem__)


def _with_end_marker(data: bytes) -> bytes:
    """A JPEG may lack its end marker. One that lacks rows of pixels stays damaged."""
    if not data.startswith(_JPEG_START) or data.endswith(_JPEG_END):
        return data
    with _opened(data) as image:
        # The decoder reads a few bytes ahead. Given the marker, it would fill missing rows with grey.
        return data + (_JPEG_END if image.info.get("progressive") else bytes(16))


def _load(image: Image.Image, side: int) -> Image.Image:
    """A huge image is decoded alone and thinned at once, so that no later step copies it whole."""
    is_huge = image.width * image.height > _HUGE_PIXELS
    image.draft("RGB", (side, side))
    # An AVIF's header can understate what its decoder will allocate.
    if not is_huge and image.format != "AVIF":
        image.load()
        return image
    with _one_huge_image, closing(image):
        if is_huge:
            release_free_memory()
        scale = min(math.sqrt(_HUGE_PIXELS / 2 / (image.width * image.height)), 1)
        return image.resize(
            (math.ceil(image.width * scale), math.ceil(image.height * scale)), Image.Resampling.NEAREST
        )


def scale_down(images: Sequence[bytes], max_bytes: int) -> tuple[bytes, ...]:
    """The images that decode, as JPEGs without metadata that together take at most `max_bytes`."""
    scaled = []
    for data in images:
        with suppress(BadImage):
            scaled.append(to_jpeg(data, max_bytes // len(images)))
    return tuple(scaled)


def to_jpeg(data: bytes, max_bytes: int, side: int = _SCALED_SIDE) -> bytes:
    """The image as a JPEG without metadata, of at most `max_bytes`."""
    image = decode(data, _SCALED_SIDE)
    while len(jpeg := _as_jpeg(image, side)) > max_bytes and side > _SMALLEST_SIDE:
        side = side * 3 // 4
    return jpeg


def scaled_to_read(data: bytes) -> Image.Image:
    return _scale(decode(data, _SCALED_SIDE), READ_SIDE)


def is_animated(data: bytes) -> bool:
    """A phone's JPEG often has further frames too, which no viewer shows."""
    with suppress(BadImage), _opened(data) as image:
        return image.format != "MPO" and bool(getattr(image, "is_animated", False))
    return False


def is_long(image: Image.Image) -> bool:
    return max(image.size) > _LONG_RATIO * min(image.size)


def _scale(image: Image.Image, side: int) -> Image.Image:
    """In place."""
    short, long = (
        (limit * min(side / _SCALED_SIDE, 1) for limit in _LONG_BOX) if is_long(image) else (side, side)
    )
    image.thumbnail((short, long) if image.height > image.width else (long, short))
    return image


def probe_jpeg() -> bytes:
    """An image that is in no cache, to test whether a model or a service works."""
    image = Image.radial_gradient("L")
    ImageDraw.Draw(image).text((40, 120), uuid.uuid4().hex[:16], fill="white", font_size=18)
    return _as_jpeg(image, _SCALED_SIDE)


def probe_content(with_image: bool = True) -> Content:
    """A post that is in no cache, to test whether a model works."""
    return Content(text=uuid.uuid4().hex, images=(probe_jpeg(),) if with_image else ())


def _as_jpeg(image: Image.Image, side: int) -> bytes:
    _scale(image, side).info.clear()
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=85)
    return buffer.getvalue()


@contextmanager
def _opened(data: bytes) -> Iterator[Image.Image]:
    try:
        yield Image.open(io.BytesIO(data), formats=_IMAGE_FORMATS)
    except UnidentifiedImageError:
        raise BadImage(f"not an image in a known format ({', '.join(_IMAGE_FORMATS)})") from None
    except Image.DecompressionBombError:
        raise
    except Exception as error:  # Pillow's decoders raise many kinds of error on damaged files.
        raise BadImage(f"damaged: {error}") from error
