"""Measures which known claims `factstream label` catches, and what it queues or refutes wrongly.

    python -m benchmarks.known_claims.measure DATA [--events FOLDER]

It runs the commands with default settings, on the halves of the data that nothing was fitted on.
"""

import json
import os
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import typer

from benchmarks.known_claims.splits import Half, write_rows
from streams.core.post import Limits
from streams.evidence.files import read_evidence


@dataclass(frozen=True)
class Outcome:
    post: dict
    event: dict
    """The post's last."""

    def checked(self) -> bool:
        return self.event["stage"] == "verify"

    def queued(self) -> bool:
        return self.event["label"] in {"refuted", "unverified"}

    def refuted(self) -> bool:
        return self.event["label"] == "refuted"

    def queued_with_the_right_one(self) -> bool:
        return self.queued() and any(match["id"] in self.post["matches"] for match in self.event["matches"])


@dataclass(frozen=True)
class Home:
    folder: Path

    def run(self, *command: object) -> list[dict]:
        environment = os.environ | {"FACTSTREAM_HOME": str(self.folder)}
        arguments = [sys.executable, "-m", "streams", *map(str, command)]
        done = subprocess.run(arguments, env=environment, stdout=subprocess.PIPE, check=True)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def add(self, checks: list[dict]) -> None:
        """Data without ratings is all called false."""
        self.folder.mkdir(parents=True, exist_ok=True)
        self.run(
            "evidence",
            "add",
            write_rows(self.folder / "checks.jsonl", ({"rating": "False"} | c for c in checks)),
        )

    def label(self, posts: list[dict], name: str) -> list[Outcome]:
        keys = ("text", "images", "created_at")
        rows = ({"id": n} | {key: post.get(key) for key in keys} for n, post in enumerate(posts))
        events = self.run("label", write_rows(self.folder / "posts.jsonl", rows))
        last = {int(event["post_id"]): event for event in events}
        outcomes = [Outcome(post, last[number]) for number, post in enumerate(posts)]
        write_rows(self.folder / f"{name}.jsonl", map(vars, outcomes))
        return outcomes


def report(name: str, outcomes: list[Outcome], *measures: Callable[[Outcome], bool]) -> None:
    for measure in measures:
        count = sum(map(measure, outcomes))
        what = measure.__name__.replace("_", " ")
        print(f"{name}, {what}: {count} of {len(outcomes)}, {count / len(outcomes):.2%}", flush=True)


def where(outcomes: list[Outcome], key: str, value: str) -> list[Outcome]:
    return [outcome for outcome in outcomes if outcome.post[key] == value]


def snopes(half: Half, home: Home) -> None:
    home.add(half.whole("checkthat/factchecks"))
    tweets = half.whole("checkthat/devtest")
    report(
        "CheckThat! tweets", home.label(tweets, "covered"), Outcome.queued_with_the_right_one, Outcome.refuted
    )
    ranked = home.run("evidence", "match", home.folder / "posts.jsonl")
    ranks = [
        next((1 / rank for rank, m in enumerate(row["matches"], 1) if m["id"] in tweet["matches"]), 0)
        for tweet, row in zip(tweets, ranked, strict=True)
    ]
    print(f"CheckThat! tweets, MAP@5 of `evidence match`: {sum(ranks) / len(ranks):.3f}")
    ordinary = home.label(half.by_line("ordinary/posts"), "ordinary")
    for kind in ("chatter", "topical"):
        report(f"ordinary {kind}", where(ordinary, "kind", kind), Outcome.queued)
    report("ordinary", ordinary, Outcome.checked, Outcome.refuted)
    home.run("evidence", "remove", *{id for tweet in tweets for id in tweet["matches"]})
    report("CheckThat! tweets without their fact-checks", home.label(tweets, "uncovered"), Outcome.refuted)


def stances(half: Half, home: Home) -> None:
    home.add(half.whole("factgpt/factchecks"))
    judged = home.label([post for post in half.by_claim("factgpt/posts") if post["votes"] > 3], "factgpt")
    report("FACT-GPT spreaders", where(judged, "stance", "spreads"), Outcome.queued, Outcome.refuted)
    report("FACT-GPT neutral posts", where(judged, "stance", "neutral"), Outcome.refuted)
    home.add(half.rumours())
    denials = home.label([reply for reply in half.replies() if reply["stance"] == "deny"], "denials")
    disputers = where(judged, "stance", "disputes") + denials
    report("FACT-GPT disputers and RumourEval denials", disputers, Outcome.refuted, Outcome.queued)
    questions = home.label([reply for reply in half.replies() if reply["stance"] == "query"], "questions")
    report("RumourEval questions", questions, Outcome.refuted)
    generated = [post for post in half.by_claim("factgpt/generated") if post["stance"] == "disputes"]
    report(
        "FACT-GPT generated disputers", home.label(generated, "generated"), Outcome.refuted, Outcome.queued
    )
    split = [p for p in half.by_claim("factgpt/posts") if p["votes"] <= 3 and p["stance"] == "disputes"]
    report("FACT-GPT disputers by three votes", home.label(split, "three-votes"), Outcome.refuted)


def languages(half: Half, home: Home) -> None:
    home.add(half.whole("multilingual/factchecks"))
    posts = [post for post in half.by_claim("multilingual/posts") if post["language"] != "en"][::4]
    foreign = home.label(posts, "foreign")
    report("posts in other languages", foreign, Outcome.queued_with_the_right_one, Outcome.refuted)
    for language in sorted({post["language"] for post in posts}):
        report(f"  {language}", where(foreign, "language", language), Outcome.queued_with_the_right_one)
    report(
        "Spanish posts with no claim", home.label(half.spanish_without_a_claim(), "spanish"), Outcome.queued
    )

    retold = tomllib.loads(Path(__file__).with_name("retold.toml").read_text("utf-8"))
    reviews = {
        name: next(read_evidence([half.data / f"claimreview/{name}.json"], Limits())) for name in retold
    }
    home.add([review.model_dump(mode="json") for review in reviews.values()])
    in_english = [{"text": retold[name], "matches": [review.id]} for name, review in reviews.items()]
    report(
        "English posts on foreign reviews",
        home.label(in_english, "retold"),
        Outcome.queued_with_the_right_one,
    )


def main(data: Path, events: Path | None = None) -> None:
    """`--events` keeps the homes, each with its posts and their last events."""
    with tempfile.TemporaryDirectory() as scratch:
        for part in (snopes, stances, languages):
            part(Half(data, 1), Home((events or Path(scratch)).absolute() / part.__name__))


if __name__ == "__main__":
    typer.run(main)
