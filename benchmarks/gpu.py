"""Posts a second from JPEG bytes on a GPU: the `half` engine, beside eager half-precision torch.

python -m benchmarks.gpu DATA [--model FOLDER] [--batch 256] [--processes 1]

The baseline runs the same encoders on the same batches, with Pillow decoding on every core. Each process runs
both in turn, without Kafka or Triton, and remembers nothing. On a CPU it shows only that it works.
"""

import argparse
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import batched
from pathlib import Path
from threading import Barrier

import numpy as np
import torch
from cachetools import LRUCache

from benchmarks.datasets import distinct_posts
from streams.core.concurrency import thread_pool
from streams.core.post import Content
from streams.fndclip.bundle import STARTER, Bundle, read_bundle
from streams.fndclip.engines.torch import DEVICE, pad, stack
from streams.fndclip.network import FndClip
from streams.fndclip.preprocess import Preprocessor
from streams.fndclip.scorer import Scorer
from streams.text.normalize import fndclip_text

_ROUNDS, _PASSES = 5, 3


class Eager:
    def __init__(self, bundle: Bundle) -> None:
        self._network = FndClip(bundle).eval().to(DEVICE)
        self._network.backbone.half()
        self._preprocessor = Preprocessor(bundle.manifest.encoding)

    @torch.inference_mode()
    def __call__(self, posts: list[Content]) -> list[float]:
        pixels = list(thread_pool().map(self._preprocessor.pixels, [post.images[0] for post in posts]))
        tokens = self._preprocessor.tokens([fndclip_text(post.text) for post in posts])
        text = self._network.backbone.encode_text(
            pad([each.bert for each in tokens], DEVICE), pad([each.clip for each in tokens], DEVICE)
        )
        image = self._network.backbone.encode_image(*stack(pixels))
        return self._network.head(text.float(), image.float())[0].tolist()


def rates(model: Path, batches: list[list[Content]], together: Barrier) -> dict[str, list[float]]:
    """In each round. A round ends when every process has ended it."""
    bundle = read_bundle(model)
    contenders = {"half": Scorer(bundle, "half", cache=LRUCache(1)).score, "eager": Eager(bundle)}
    rounds = {name: [] for name in contenders}
    for _ in range(1 + _ROUNDS):
        for name, run in contenders.items():
            together.wait()
            start = time.perf_counter()
            posts = sum(len(run(batch)) for batch in batches * _PASSES)
            together.wait()
            rounds[name].append(posts / (time.perf_counter() - start))
    return {name: its[1:] for name, its in rounds.items()}  # The first round captures the graphs.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path, default=STARTER)
    for name, default in {"batch": 256, "processes": 1, "posts": 1024}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    jpegs = [post for post in distinct_posts(options.data, 1200) if post.images[0].startswith(b"\xff\xd8")]
    batches, count = list(batched(jpegs[: options.posts], options.batch)), options.processes

    context = multiprocessing.get_context("spawn")
    with context.Manager() as shared, ProcessPoolExecutor(count, context) as pool:
        together = shared.Barrier(count, timeout=600)
        rounds, *_ = pool.map(rates, [options.model] * count, [batches] * count, [together] * count)
    figures = {name: np.percentile(its, [50, 0, 100]) * count for name, its in rounds.items()}
    print(torch.cuda.get_device_name() if DEVICE == "cuda" else "no GPU: these figures mean nothing")
    for name, (median, least, most) in figures.items():
        print(f"{name}: {median:.0f} posts a second (rounds from {least:.0f} to {most:.0f})")
    print(f"{figures['half'][0] / figures['eager'][0]:.2f} times")


if __name__ == "__main__":
    main()
