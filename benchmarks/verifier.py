"""Scores the verifier on a folder of `posts.jsonl` and `evidence.jsonl`, such as AVeriTeC or CLIMATE-FEVER.

    python benchmarks/verifier.py DATA/averitec --half report --strategy torag --strategy subquestions

The reasoner and its thresholds come from the settings. One JSON line is printed for each run.
"""

import asyncio
import json
import random
import resource
import sys
import tempfile
from pathlib import Path
from typing import Annotated, Literal

import typer

from streams.app.evidence import open_evidence
from streams.app.logs import configure_logs
from streams.app.verifier import run_verifier
from streams.core.events import LabelEvent
from streams.core.evidence import Document
from streams.core.fields import digest
from streams.core.post import LabelledPost
from streams.ragar.scores import score_verdicts
from streams.settings import load_settings


def main(
    folder: Path,
    half: Annotated[
        Literal["tune", "report", "all"], typer.Option(help="Split by a hash of the text.")
    ] = "all",
    sample: Annotated[int | None, typer.Option(help="So many claims, drawn with seed 0.")] = None,
    strategy: list[str] | None = None,
    control: Annotated[bool, typer.Option(help="Take out each claim's own evidence, and run again.")] = False,
    twice: Annotated[bool, typer.Option(help="Run again in reverse order, and compare.")] = False,
) -> None:
    configure_logs()
    rows = [row for row in _rows(folder / "posts.jsonl") if half in {"all", _half_of(row)}]
    rows = random.Random(0).sample(rows, sample) if sample else rows
    posts = [LabelledPost(**row) for row in rows]
    documents = {row["id"]: Document(**row) for row in _rows(folder / "evidence.jsonl")}

    with tempfile.TemporaryDirectory() as home:
        settings = load_settings().model_copy(update={"home": Path(home), "max_calls_per_hour": 10**9})
        open_evidence(settings).update(add=list(documents.values()))

        def run(name: str, strategy: str) -> None:
            chosen = settings.model_copy(update={"strategy": strategy})
            events, calls, seconds = asyncio.run(run_verifier(chosen, posts, folder))
            line = {"run": name} | score_verdicts([p.verdict for p in posts], events, calls, seconds)
            line["decided_without_a_quote"] = sum(not _is_quoted(event, documents) for event in events)
            if twice:
                again = reversed(asyncio.run(run_verifier(chosen, posts[::-1], folder)).events)
                line["differing"] = sum(_result(a) != _result(b) for a, b in zip(events, again, strict=True))
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
                1 if sys.platform == "darwin" else 1024
            )
            print(json.dumps(line | {"peak_gigabytes": round(peak / 1e9, 2)}), flush=True)

        for name in strategy or ["torag"]:
            run(name, name)
        if control:
            open_evidence(settings).update(remove=sorted({id for row in rows for id in row["evidence_ids"]}))
            run("torag, without the claims' evidence", "torag")


def _rows(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def _half_of(row: dict) -> str:
    return "report" if int(digest(row["text"]), 16) % 2 else "tune"


def _is_quoted(event: LabelEvent, documents: dict[str, Document]) -> bool:
    cited = [citation for step in event.verdict.steps for citation in step.citations]
    found = all(citation.quote in documents[citation.document_id].text for citation in cited)
    return event.label == "unverified" or (bool(cited) and found)


def _result(event: LabelEvent) -> dict:
    return event.model_dump(exclude={"labeled_at"})


if __name__ == "__main__":
    typer.run(main)
