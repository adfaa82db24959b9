"""Rebuilds the matching heads that the package ships, with `factstream evidence fit --afresh`.

python -m benchmarks.known_claims.fit DATA
"""

import os
import random
import re
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from pathlib import Path

from benchmarks.known_claims.splits import Half, write_rows
from streams.evidence.matching.heads import SHIPPED
from streams.ragar.cues import is_negated
from streams.text.visible import visible_text
from streams.text.words import words

HERE = Path(__file__).parent
INDEXED = ("checkthat", "factgpt", "multilingual")
# A quotation, a question or a picture does not fit into a frame.
NOT_PLAIN = re.compile(r"[\"“?]|photo|video|image|shows|\. \w", re.IGNORECASE)
REMARK = re.compile(r"\{\}[.।] (.+)|(.+[.!?]) \{\}[.।]")


def real_posts(half: Half) -> Iterator[dict]:
    yield from half.whole("checkthat/train") + half.whole("checkthat/dev")
    weibo = [post for post in half.whole("weibo-text/train") if post["label"] == "real"][:600]
    for post in half.by_line("ordinary/posts") + half.spanish_without_a_claim() + weibo:
        # Most of a platform's posts are chatter, so a false match on it costs most.
        weight = {"chatter": 5, "topical": 1}.get(post.get("kind"), 2)
        yield {"text": post["text"], "matches": [], "match_weight": weight}
    for post in half.by_claim("factgpt/posts"):
        if post["votes"] > 3 or post["stance"] == "spreads":
            yield post | {"match_weight": match_weight(post, 3)}
    # These are the posts that the fact-checkers reviewed, so each spreads its claim.
    for number, post in enumerate(half.by_claim("multilingual/posts")[::3]):
        if post["language"] != "en":
            # Many share only a name with their claim, which is about a picture that is absent.
            yield post | {"match_weight": 0.4} | ({"stance": "spreads"} if number % 3 == 0 else {})


def quoting_replies(half: Half) -> Iterator[dict]:
    """Replies that repeat their rumour. One that adds a remark, and does not support it, only reports it."""
    for reply in half.replies():
        said, quoted = (set(words(visible_text(reply[key]))) for key in ("text", "rumour"))
        if len(said & quoted) >= 0.6 * len(quoted) and (
            reply["stance"] == "support" or len(said - quoted) > 2
        ):
            stance = "spreads" if reply["stance"] == "support" else "doubts"
            yield reply | {"stance": stance, "match_weight": 0.2}


def match_weight(post: dict, weight: float) -> float:
    """FACT-GPT's neutral posts are as near to their claims as many of CheckThat!'s matches are."""
    return 0 if post["stance"] == "neutral" else weight


class MadeUpPosts:
    """Posts whose stance is known from how they were made."""

    def __init__(self, half: Half) -> None:
        self.half, self.random = half, random.Random(0)
        snopes = half.whole("checkthat/factchecks")
        self.lower_case = {word for check in snopes for word in check["claim"].split() if word.islower()}
        self.generated = half.by_claim("factgpt/generated")
        self.claims = {"en": plain(snopes + half.by_claim("factgpt/factchecks"))}
        for check in plain(half.by_claim("multilingual/factchecks")):
            self.claims.setdefault(check["language"], []).append(check)
        retold = [p for p in self.generated if p["stance"] == "spreads"]
        self.retold = plain({"id": p["matches"][0], "claim": p["text"].split("#")[0].strip()} for p in retold)

    def __iter__(self) -> Iterator[dict]:
        yield from (p for n, p in enumerate(self.generated) if p["stance"] != "neutral" or n % 5 == 0)
        yield from self.framed()
        yield from self.among_chatter()
        yield from self.beside_another_denial()
        yield from self.with_another_number()

    def framed(self) -> Iterator[dict]:
        for language, stances in read_toml("frames").items():
            for stance, frames in stances.items():
                for frame in frames:
                    checks = self.random.sample(self.claims[language], 3)
                    for check in checks + self.random.sample(self.retold, language == "en"):
                        yield post(self.fill(frame, check["claim"]), check, stance) | {"group": frame}

    def among_chatter(self) -> Iterator[dict]:
        chatter = [p["text"] for p in self.half.by_line("ordinary/posts") if p["kind"] == "chatter"]
        for check in self.random.sample(self.claims["en"], 150):
            parts = [check["claim"], *self.random.sample(chatter, self.random.randint(1, 2))]
            self.random.shuffle(parts)
            yield post(" ".join(f"{part.rstrip('.…')}." for part in parts), check, "spreads")

    def beside_another_denial(self) -> Iterator[dict]:
        """To deny one claim is not to deny the one beside it."""
        denials = [f for f in read_toml("frames")["en"]["disputes"] if " that {}" in f]
        for check in self.random.sample(self.claims["en"], 100):
            denial = self.fill(self.random.choice(denials), self.random.choice(self.claims["en"])["claim"])
            yield post(f"{check['claim'].rstrip('.')}. {denial}", check, "spreads")

    def with_another_number(self) -> Iterator[dict]:
        for check in self.random.sample([c for c in self.claims["en"] if re.search(r" \d", c["claim"])], 60):
            changed = re.sub(
                r"(?<= )\d+", lambda n: str(int(n[0]) + self.random.randint(2, 9)), check["claim"]
            )
            yield post(changed, check, "differs")

    def fill(self, frame: str, claim: str) -> str:
        claim = claim.strip().rstrip(".।!")
        starts_a_sentence = re.match(r'(.*[.:!?"] ?)?\{', frame)
        if not starts_a_sentence and claim.split()[0].lower() in self.lower_case:
            claim = claim[0].lower() + claim[1:]
        return frame.replace("{}", claim)


def written() -> tuple[list[dict], list[dict]]:
    """Made-up fact-checks, with posts that translate their claims, mock them or only share their names."""
    checks, posts = [], []
    for claim, texts in read_toml("translations").items():
        checks.append({"id": f"translated-{len(checks)}", "claim": claim})
        posts += [post(text, checks[-1], "spreads") for text in texts.values()]
    for claim, (spreader, *others) in read_toml("near_misses").items():
        checks.append({"id": f"missed-{len(checks)}", "claim": claim})
        posts += [
            post(spreader, checks[-1], "spreads"),
            *(post(text, checks[-1], "neutral") for text in others),
        ]
    for claim, (sincere, *mocking) in read_toml("sarcasm").items():
        checks.append({"id": f"mocked-{len(checks)}", "claim": claim})
        stances = {sincere: "spreads"} | dict.fromkeys(mocking, "doubts")
        posts += [post(text, checks[-1], stance) | {"match_weight": 0.2} for text, stance in stances.items()]
    return checks, posts


def remarks(half: Half) -> Iterator[dict]:
    """The written ones, what the frames say apart from their claims, and texts on other subjects."""
    stances = [(text, stance) for stance, texts in read_toml("remarks").items() for text in texts]
    for by_stance in read_toml("frames").values():
        for stance, frames in by_stance.items():
            stances += [(found[1] or found[2], stance) for found in map(REMARK.fullmatch, frames) if found]
    stances += [(post["text"], "spreads") for post in half.by_line("ordinary/posts")[::40]]
    statements = [c["claim"] for c in plain(half.whole("checkthat/factchecks")) if not is_negated(c["claim"])]
    stances += [(text, "spreads") for text in random.Random(0).sample(statements, 100)]
    return ({"text": text, "stance": stance, "is_remark": True} for text, stance in stances)


def read_toml(name: str) -> dict:
    return tomllib.loads((HERE / f"{name}.toml").read_text("utf-8"))


def plain(checks) -> list[dict]:
    return [c for c in checks if 20 < len(c["claim"]) < 110 and not NOT_PLAIN.search(c["claim"])]


def post(text: str, check: dict, stance: str) -> dict:
    return {"text": text, "matches": [check["id"]], "stance": stance}


def write_inputs(data: Path, folder: Path) -> tuple[Path, Path]:
    half, (checks, posts) = Half(data, 0), written()
    checks += {check["id"]: check for name in INDEXED for check in half.whole(f"{name}/factchecks")}.values()
    checks += half.rumours()
    # The written posts are few, and the framed and generated ones are many and easy.
    posts = [{"match_weight": 3} | post for post in posts] + [*real_posts(half), *quoting_replies(half)]
    posts += [post | {"match_weight": match_weight(post, 0.2)} for post in MadeUpPosts(half)]
    posts += remarks(half)
    numbered = (post | {"id": number} for number, post in enumerate(posts))
    return write_rows(folder / "factchecks.jsonl", checks), write_rows(folder / "posts.jsonl", numbered)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        checks, posts = write_inputs(Path(sys.argv[1]), Path(home))
        for command in (
            ["add", checks],
            ["fit", posts, "--afresh", "--notes", HERE / "notes.md", "--out", SHIPPED],
        ):
            factstream = [sys.executable, "-m", "streams", "evidence", *command]
            subprocess.run(factstream, env=os.environ | {"FACTSTREAM_HOME": home}, check=True)
