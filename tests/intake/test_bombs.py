"""Small files that would take gigabytes, read by a process that may have only 200 MB more."""

import json
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import pytest

from streams.intake.decoding import BadImage, check_size

CAPPED = """
import asyncio, json, pathlib, resource, sys
from streams.core.post import Limits, Post
from streams.intake.images import ImageLoader
from streams.intake.decoding import BadImage, decode

async def outcome(path):
    content, skipped = await ImageLoader(Limits(), path.parent).load(Post(id="a", images=[path.name]))
    try:
        return skipped[0].reason if skipped else str(decode(content.images[0], 224).size)
    except BadImage as error:
        return str(error)

used = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 200 * 2**20,) * 2)
print(json.dumps({path.name: asyncio.run(outcome(path)) for path in pathlib.Path(sys.argv[1]).iterdir()}))
"""


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def patched(data, marker, skip, new):
    at = data.index(marker) + len(marker) + skip
    return data[:at] + new + data[at + len(new) :]


def gif(side, frames):
    """Each frame is to be cleared afterwards, for which a decoder makes a canvas at once."""
    size = struct.pack("<HH", side, side)
    frame = b"\x21\xf9\x04\x08\0\0\0\0" + b"\x2c\0\0\0\0" + size + b"\0\x02\x02\x44\x01\0"
    return b"GIF89a" + size + b"\x80\0\0" + bytes(6) + frame * frames + b"\x3b"


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_bomb_is_refused_before_it_is_decoded(picture, tmp_path):
    png, heic = picture(), (Path(__file__).parent / "data/turned.heic").read_bytes()
    huge = struct.pack(">II", 16000, 16000)
    header = png[:8] + chunk(b"IHDR", huge + png[24:29])
    animation = chunk(b"acTL", struct.pack(">II", 2, 0)) + chunk(
        b"fcTL", bytes(4) + huge + bytes(12) + b"\1\0"
    )
    by_size = {
        "png": header + png[33:],
        "apng": header + animation + png[33:],
        "gif": gif(60000, 1),
        "jpeg": patched(picture(kind="JPEG"), b"\xff\xc0", 3, struct.pack(">HH", 60000, 60000)),
        "webp": patched(picture(kind="WEBP"), b"\x9d\x01\x2a", 0, struct.pack("<HH", 16000, 16000)),
        "avif": patched(picture(kind="AVIF"), b"ispe", 4, huge),
        "heic": patched(heic, b"ispe", 4, huge),
        "bmp": patched(picture(kind="BMP"), b"BM", 16, struct.pack("<II", 16000, 16000)),
    }
    text = zlib.compress(bytes(10**6))
    others = {
        "frames": gif(1, 200_000),
        "long text": png[:33] + chunk(b"zTXt", b"a\0\0" + zlib.compress(bytes(10**7))) + png[33:],
        "many texts": png[:33]
        + b"".join(chunk(b"zTXt", b"%d\0\0" % n + text) for n in range(2000))
        + png[33:],
    }
    for name, data in (by_size | others).items():
        (tmp_path / name).write_bytes(data)

    outcomes = json.loads(subprocess.check_output([sys.executable, "-c", CAPPED, tmp_path]))

    assert {name: outcomes[name] for name in by_size} == dict.fromkeys(
        by_size, "over max_image_pixels (100000000)"
    )
    assert outcomes["frames"] == "(1, 1)"
    assert "too large" in outcomes["long text"]
    assert "Too much memory used in text chunks" in outcomes["many texts"]


@pytest.fixture
def claiming(picture):
    """Makes a small file whose header gives this size."""

    def make(kind, width, height):
        big_endian = struct.pack(">II", width, height)
        if kind == "WEBP":
            return patched(picture(kind=kind), b"\x9d\x01\x2a", 0, struct.pack("<HH", width, height))
        if kind == "AVIF":
            return patched(picture(kind=kind), b"ispe", 4, big_endian)
        if kind == "PNG":
            return picture()[:8] + chunk(b"IHDR", big_endian + picture()[24:29]) + picture()[33:]
        if kind == "run-length BMP":
            header = struct.pack("<IIHHI", width, height, 1, 8, 1)
            return patched(picture(kind="BMP", mode="P"), b"BM", 16, header)
        jpeg = picture(kind="JPEG", progressive=kind != "JPEG")
        return patched(
            jpeg, b"\xff\xc0" if kind == "JPEG" else b"\xff\xc2", 3, struct.pack(">HH", height, width)
        )

    return make


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("kind", "photo", "too_large", "reason"),
    [
        ("WEBP", (6000, 4000), (9000, 9000), "over 25 megapixels, the limit for WEBP"),
        ("AVIF", (7680, 4320), (9000, 9000), "over 34 megapixels, the limit for AVIF"),
        (
            "progressive JPEG",
            (8192, 6144),
            (9000, 9000),
            "over 51 megapixels, the limit for progressive JPEG",
        ),
        ("run-length BMP", (1920, 1080), (3000, 3000), "over 4 megapixels, the limit for run-length BMP"),
        ("PNG", (1080, 40_000), (1, 90_000_000), "over 65535 pixels on one side"),
        ("JPEG", (11_000, 9000), (12_000, 9000), "over max_image_pixels"),
    ],
)
def test_a_large_photo_passes_and_what_is_too_costly_to_decode_does_not(
    claiming, kind, photo, too_large, reason
):
    check_size(claiming(kind, *photo), 10**8)
    with pytest.raises(BadImage, match=reason):
        check_size(claiming(kind, *too_large), 10**8)


def test_a_jpeg_of_endless_scans_is_refused(picture):
    jpeg = picture(kind="JPEG", progressive=True)
    last_scan = jpeg[jpeg.rindex(b"\xff\xda") : -2]
    with pytest.raises(BadImage, match="over 100 scans"):
        check_size(jpeg[:-2] + last_scan * 100 + jpeg[-2:], 10**8)
