"""Counts the verdicts on real tweets, where nearly all of them should be `unverified`, and on known claims.

python benchmarks/verifier_caution.py DATA
"""

import asyncio
import json
import random
import tempfile
from collections import Counter
from pathlib import Path

import typer

from streams.app.evidence import open_evidence
from streams.app.logs import configure_logs
from streams.app.verifier import run_verifier
from streams.core.evidence import Document, FactCheck
from streams.core.post import Post
from streams.settings import load_settings

FRAMES = [
    "Everyone needs to know this. {}.",
    "{}?",
    "Officials deny this story: {}.",
    "{}. Some people will swallow any old garbage.",
]


def main(data: Path, tweets: int = 200, known: int = 80) -> None:
    configure_logs()
    unrelated = random.Random(0).sample(_rows(data / "mediaeval2016/test.jsonl"), tweets)
    covered = random.Random(0).sample(_rows(data / "checkthat/dev.jsonl"), known)
    reviewed = {id for row in covered for id in row["matches"]}
    # The data has no ratings. Calling each claim false shows how often a rating would be applied.
    checks = [
        FactCheck(**row, rating="False")
        for row in _rows(data / "checkthat/factchecks.jsonl")
        if row["id"] in reviewed
    ]
    documents = [Document(**row) for row in _rows(data / "averitec/evidence.jsonl")]
    runs = {
        "tweets with images, unrelated evidence": unrelated,
        "tweets that a fact-check covers": covered,
        **{f: [{"id": c.id, "text": f.format(c.claim.rstrip("."))} for c in checks[:40]] for f in FRAMES},
    }
    with tempfile.TemporaryDirectory() as home:
        settings = load_settings().model_copy(update={"home": Path(home)})
        open_evidence(settings).update(add=[*documents, *checks])
        for name, rows in runs.items():
            posts = [Post(**row) for row in rows]
            events, _, seconds = asyncio.run(run_verifier(settings, posts, data / "mediaeval2016"))
            labels = Counter(event.label for event in events)
            print(json.dumps({"run": name, **labels, "seconds_per_post": round(seconds / len(posts), 2)}))


def _rows(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


if __name__ == "__main__":
    typer.run(main)
