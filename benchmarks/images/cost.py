"""Times the screen's work on images: through Kafka and Triton, and the search of 100,000 known photos.

python -m benchmarks.images.cost DATA
"""

import asyncio
import io
import random
import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from PIL import Image, ImageDraw

from benchmarks.images import splits
from benchmarks.images.drawing import Artist, encoded
from benchmarks.known_claims.splits import Half
from benchmarks.screening import running_screen, through_kafka
from streams.app.evidence import open_evidence
from streams.core.evidence import FactCheck
from streams.core.post import Content
from streams.evidence.photos import BankedView, PhotoBank, views_to_bank, write_photos
from streams.settings import load_settings
from streams.vision.views import summarize

POSTS, BANKED = 96, 100_000


def peak_megabytes(process: psutil.Process) -> int:
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) // 1000


def time_posts(name: str, contents: list[Content], processes: list[psutil.Process]) -> None:
    def used() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in processes)

    before, start = used(), time.monotonic()
    asyncio.run(through_kafka(contents))
    milliseconds, rate = (used() - before) / len(contents) * 1000, len(contents) / (time.monotonic() - start)
    print(f"{name}: {milliseconds:.0f} ms of a core each, {rate:.1f} posts a second", flush=True)


def tiny_webp(side: int, shade: int) -> bytes:
    data = io.BytesIO()
    Image.new("RGB", (side, side), (shade, 0, 0)).save(data, "WEBP", lossless=True, method=0)
    return data.getvalue()


def through_the_stream(half: Half) -> None:
    """The worker's and Triton's time. No text or image is used twice."""
    texts = (post["text"] for post in half.by_line("ordinary/posts"))
    photos = (path.read_bytes() for path in splits.reported_photos(half.data)[1])
    artist = Artist(splits.fonts(splits.REPORTED_FONTS), random.Random(0))
    kinds = {"photos": photos.__next__, "screenshots": lambda: encoded(artist.screenshot(next(texts)))}
    with running_screen() as processes:
        for evidence in ("no evidence", "14,231 fact-checks and 300 photos"):
            for kind, image in kinds.items():
                posts = [Content(text=next(texts), images=(image(),)) for _ in range(POSTS + 4)]
                asyncio.run(through_kafka(posts[:4]))
                time_posts(f"{kind}, {evidence}", posts[4:], processes)
            views = {
                path.name: views_to_bank(path.read_bytes()) for path in splits.tuning_photos(half.data)[:300]
            }
            checks = [FactCheck(**check) for check in half.whole("checkthat/factchecks")]
            checks += [FactCheck(id=key, claim="A photo", images=(key,)) for key in views]
            open_evidence(load_settings()).update(checks, new_views=views)

        # The first size is refused unread, and the second is the largest that is decoded.
        for side in (9990, 4990):
            tiny = [Content(text="Look", images=(tiny_webp(side, shade),)) for shade in range(6)]
            events = asyncio.run(through_kafka(tiny))
            seconds = max(event.labeled_at - event.source.timestamp for event in events).total_seconds()
            print(f"six WebPs of {len(tiny[0].images[0])} bytes and {side} pixels a side: {seconds:.1f} s")
        page = Image.new("RGB", (800, 8000), "white")
        ImageDraw.Draw(page).text(
            (9, 9), "All work and no play makes a dull day. Again.\n" * 250, 0, font_size=26
        )
        time_posts("a tall image full of words", [Content(images=(encoded(page, None),))], processes)
        print("peak MB of the worker, and of Triton's processes:", *map(peak_megabytes, processes))


def search(half: Half, folder: Path) -> None:
    """The banked vectors and hashes are random, which a scan takes as long over as real ones."""
    chance = np.random.default_rng(0)
    checks = [
        FactCheck(id=n, claim="A", images=(str(n),), pdq=(chance.bytes(32).hex(),)) for n in range(BANKED)
    ]
    images = [path.read_bytes() for path in splits.reported_photos(half.data)[1][:200]]
    for image in images:
        summarize(image)
    for name, records in {
        "photos": [check.model_copy(update={"pdq": ()}) for check in checks],
        "hashes": [check.model_copy(update={"images": ()}) for check in checks],
    }.items():
        write_photos(
            folder / name, records, lambda _: [BankedView(chance.integers(-22, 23, 384, np.int8), b"")]
        )
        bank = PhotoBank(folder / name, ())
        for image in images[:100]:  # These bring the files into memory.
            bank.screen([image])
        start = time.process_time()
        for image in images[100:]:
            bank.screen([image])
        milliseconds = (time.process_time() - start) / len(images[100:]) * 1000
        megabytes = sum(m.rss for m in psutil.Process().memory_maps() if str(folder / name) in m.path) / 1e6
        print(f"searching {BANKED:,} {name}: {milliseconds:.2f} ms a post, {megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        search(Half(Path(sys.argv[1]), 1), Path(scratch))
    through_the_stream(Half(Path(sys.argv[1]), 1))
