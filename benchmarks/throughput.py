"""Distinct posts a second from Kafka to Kafka, with default settings, beside the baselines on the same cores.

python -m benchmarks.throughput DATA [CHART.svg]
"""

import asyncio
import statistics
import sys
import time
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from benchmarks.authors import PaperEncoders
from benchmarks.baseline import Baseline
from benchmarks.datasets import distinct_posts
from benchmarks.screening import running_screen, through_kafka
from streams.core.post import Content
from streams.fndclip.bundle import STARTER, read_bundle

ROUNDS, POSTS, WARM_UP = 3, 256, 32
OURS = "factstream, from Kafka to Kafka"


def screen(contents: list[Content]) -> None:
    events = asyncio.run(through_kafka(contents))
    assert all(event.similarity is not None for event in events), "each text and image was scored"


def peak_megabytes(process_id: int) -> float:
    lines = Path(f"/proc/{process_id}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if "VmHWM" in line) / 1024


def draw(rates: dict[str, float], path: Path) -> None:
    axes = Figure(figsize=(7, 2), layout="tight").subplots()
    bars = axes.barh(list(rates), rates.values(), color=["#1f6feb", *["#999999"] * (len(rates) - 1)])
    axes.bar_label(bars, fmt="%.1f", padding=3)
    axes.invert_yaxis()
    axes.set_xlabel("distinct posts with an image, a second")
    axes.spines[["top", "right"]].set_visible(False)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        axes.figure.savefig(path, metadata={"Date": None, "Creator": None})


def main(data: Path, chart: Path | None = None) -> None:
    posts, bundle = distinct_posts(data, WARM_UP + ROUNDS * POSTS), read_bundle(STARTER)
    baseline, side = Baseline(bundle), bundle.manifest.encoding.resnet_side
    # The slower ones get the first posts of each round.
    contenders = {
        OURS: (screen, POSTS),
        f"float32 ONNX Runtime, ResNet at {side} px": (lambda batch: baseline(batch, side), POSTS // 4),
        "float32 ONNX Runtime": (lambda batch: baseline(batch, 224), POSTS // 4),
        "the authors' recipe": (PaperEncoders(bundle), 8),
    }
    rounds = {name: [] for name in contenders}
    with running_screen() as processes:
        for run, count in contenders.values():
            run(posts[: min(WARM_UP, count)])
        for at in range(WARM_UP, len(posts), POSTS):
            for name, (run, count) in contenders.items():
                start = time.perf_counter()
                run(posts[at : at + count])
                rounds[name].append(count / (time.perf_counter() - start))
        memory = sum(peak_megabytes(process.pid) for process in processes)

    rates = {name: statistics.median(measured) for name, measured in rounds.items()}
    for name, rate in rates.items():
        each = ", ".join(f"{measured:.1f}" for measured in rounds[name])
        print(
            f"{name}: {rate:.1f} posts a second ({each}); factstream is {rates[OURS] / rate:.2f} times that"
        )
    print(f"peak memory of the screen worker and Triton together: {memory:.0f} MB")
    if chart:
        draw(rates, chart)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
