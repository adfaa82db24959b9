"""Posts a second from JPEG bytes on a GPU: the `half` engine, beside eager half-precision torch.

python -m benchmarks.gpu DATA [POSTS]

The baseline runs the same encoders on batches of 64, with Pillow decoding on every core. Both run in one
process, without Kafka or Triton, and remember nothing. On a CPU it shows only that it works.
"""

import statistics
import sys
import time
from pathlib import Path

import numpy as np
import torch
from cachetools import LRUCache

from benchmarks.screening import distinct_posts
from streams.core.concurrency import thread_pool
from streams.core.post import Content
from streams.fndclip.bundle import STARTER, Bundle, read_bundle
from streams.fndclip.engines.torch import DEVICE, pad
from streams.fndclip.network import FndClip
from streams.fndclip.preprocess import Preprocessor
from streams.fndclip.scorer import Scorer
from streams.text.normalize import fndclip_text

ROUNDS, BATCH = 3, 64


class Eager:
    def __init__(self, bundle: Bundle) -> None:
        self._network, self._preprocessor = (
            FndClip(bundle).eval().to(DEVICE),
            Preprocessor(bundle.manifest.encoding),
        )
        self._network.backbone.half()

    @torch.inference_mode()
    def __call__(self, posts: list[Content]) -> list[float]:
        pixels = list(thread_pool().map(self._preprocessor.pixels, [post.images[0] for post in posts]))
        tokens = [self._preprocessor.tokens(fndclip_text(post.text)) for post in posts]
        text = self._network.backbone.encode_text(
            pad([each.bert for each in tokens], DEVICE), pad([each.clip for each in tokens], DEVICE)
        )
        image = self._network.backbone.encode_image(
            torch.from_numpy(np.stack([each.resnet for each in pixels])).to(DEVICE),
            torch.from_numpy(np.stack([each.clip for each in pixels])).to(DEVICE),
        )
        return self._network.head(text.float(), image.float())[0].tolist()


def main(data: Path, count: int = 1024) -> None:
    jpegs = [post for post in distinct_posts(data, 1300) if post.images[0].startswith(b"\xff\xd8")][:count]
    batches = [jpegs[at : at + BATCH] for at in range(0, len(jpegs), BATCH)]
    bundle = read_bundle(STARTER)
    scorer = Scorer(bundle, "half", cache=LRUCache(1))
    contenders = {"half": lambda posts: [score.risk for score in scorer.score(posts)], "eager": Eager(bundle)}

    risks = {name: [risk for batch in batches for risk in run(batch)] for name, run in contenders.items()}
    rounds = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        for name, run in contenders.items():
            start = time.perf_counter()
            for batch in batches:
                run(batch)
            rounds[name].append(len(jpegs) / (time.perf_counter() - start))

    ours, theirs = (statistics.median(rounds[name]) for name in contenders)
    print(torch.cuda.get_device_name() if DEVICE == "cuda" else "no GPU: these figures mean nothing")
    print(f"half engine {ours:.1f} posts a second, eager torch {theirs:.1f}: {ours / theirs:.2f} times")
    print(f"mean difference in risk: {np.abs(np.subtract(*risks.values())).mean():.4f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
