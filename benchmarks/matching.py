"""Measures the matching of posts to fact-checks: its ranking, its false matches and its cost.

    python benchmarks/matching.py DATA [--splits dev train]

DATA holds checkthat/, fakeddit/ and mediaeval2016/; docs/evidence.md says where they come from. The
fact-checks are added to the index in FACTSTREAM_HOME, so point that at a scratch folder.
"""

import argparse
import json
import time
from pathlib import Path
from statistics import mean

from streams.app.evidence import open_evidence, prepare
from streams.core.evidence import FactCheck
from streams.core.post import Post
from streams.evidence.index import Index
from streams.settings import load_settings


def read(path: Path) -> list[dict]:
    with path.open("rb") as lines:
        return [json.loads(line) for line in lines]


def average_precision(found: list[str], right: list[str]) -> float:
    ranks = [rank for rank, id in enumerate(found, 1) if id in right]
    return sum(hits / rank for hits, rank in enumerate(ranks, 1)) / len(right)


def rank(index: Index, posts: list[dict], *, dated: bool) -> tuple[float, float]:
    """MAP@5 as `evidence match` ranks, and the milliseconds of CPU that a post took."""
    start = time.process_time()
    precisions = []
    for post in posts:
        nearest = index.nearest(post["text"], 5, Post(**post).created_at if dated else None)
        precisions.append(average_precision([check.id for check, _ in nearest], post["matches"]))
    return mean(precisions), (time.process_time() - start) * 1000 / len(posts)


def screen(index: Index, posts: list[dict]) -> tuple[list[set[str]], float]:
    """The ids that the screen matches to each post, and the milliseconds of CPU that a post took."""
    start = time.process_time()
    matches = index.match([post["text"] for post in posts])
    milliseconds = (time.process_time() - start) * 1000 / len(posts)
    return [{match.id for match in found} for found in matches], milliseconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--splits", nargs=2, default=["devtest", "test"], metavar=("CHECKTHAT", "REAL_POSTS"))
    arguments = parser.parse_args()
    settings = load_settings()
    prepare(settings)
    evidence_store = open_evidence(settings)
    evidence_store.update(FactCheck(**row) for row in read(arguments.data / "checkthat/factchecks.jsonl"))
    index = evidence_store.current()

    posts = read(arguments.data / f"checkthat/{arguments.splits[0]}.jsonl")
    for dates in ("with", "without"):
        precision, milliseconds = rank(index, posts, dated=dates == "with")
        print(f"checkthat MAP@5 {precision:.4f} {dates} dates, {milliseconds:.0f} ms a post")
    matched, milliseconds = screen(index, posts)
    recall = mean(bool(ids & set(post["matches"])) for ids, post in zip(matched, posts, strict=True))
    print(f"checkthat recall at the screen {recall:.3f}, {milliseconds:.1f} ms a post")

    for name in ("fakeddit", "mediaeval2016"):
        posts = read(arguments.data / name / f"{arguments.splits[1]}.jsonl")
        matched, milliseconds = screen(index, [post for post in posts if post["label"] == "real"])
        count, total = sum(map(bool, matched)), len(matched)
        print(
            f"{name} real posts matched {count}/{total} = {count / total:.2%}, {milliseconds:.1f} ms a post"
        )


if __name__ == "__main__":
    main()
