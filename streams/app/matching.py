"""Fits the matching heads to files of posts, against the fact-checks of this home."""

from collections.abc import Sequence
from pathlib import Path

from streams.app.evidence import match_heads, open_evidence
from streams.app.posts import read_post_file
from streams.core.failures import Refusal, Report
from streams.evidence.matching.fit import HeadFitter, MatchedPost
from streams.evidence.matching.heads import CARD, WEIGHTS, write_heads
from streams.settings import Settings


def fit_heads(
    settings: Settings, paths: Sequence[Path], out: Path, afresh: bool, notes: str, report: Report
) -> dict[str, object]:
    if out.is_file() or ((out / CARD).exists() and not (out / WEIGHTS).exists()):
        raise Refusal(f"{out} holds something other than heads; write to another folder")
    index, old = open_evidence(settings).current(), match_heads(settings)
    if not index.fact_checks:
        raise Refusal("there are no fact-checks to fit against; `evidence sync` and `evidence add` add them")
    fitter = HeadFitter(index.fact_checks, old, afresh)
    fitter.fit(
        (p for path in paths for p in read_post_file(path, MatchedPost, settings, "native", report)), report
    )
    card = [
        "# Matching heads",
        "Logistic regressions that score a post against a fact-check, and read its stance.",
        "They were fitted from nothing."
        if afresh
        else f"They correct the heads {old.version}, so the terms of those heads' data still apply.",
        notes.strip(),
        "| head | positive examples | negative examples |\n| --- | --- | --- |\n"
        + "".join(f"| `{name}` | {n[True]:,} | {n[False]:,} |\n" for name, n in fitter.counts.items()),
    ]
    write_heads(out, fitter.heads, "\n\n".join(filter(None, card)))
    counts: dict[str, object] = {
        name: {"positive": n[True], "negative": n[False]} for name, n in fitter.counts.items()
    }
    return {"heads": fitter.heads.version, **counts}
