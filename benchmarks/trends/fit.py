"""Rebuilds the check-worthiness head that the package ships, and reports on posts that it was not fitted on.

python -m benchmarks.trends.fit DATA
"""

import sys
import tomllib
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.known_claims.splits import Half
from streams.core.concurrency import thread_pool
from streams.evidence.fact_checks import sentence_encoder
from streams.evidence.matching.excerpts import excerpts_of
from streams.trends.raising import IS_A_CLAIM
from streams.worthiness.score import HEAD, MAY_BE_A_CLAIM

WRITTEN = "greetings, verses and check-ins (model-written)"


def written(name: str) -> dict[str, list]:
    return tomllib.loads((Path(__file__).parent / f"{name}.toml").read_text("utf-8"))


def texts(rows, key="text") -> list[str]:
    return [row[key] for row in rows]


def vector_of(text: str) -> np.ndarray | None:
    return next((sentence_encoder()(first.text) for first in excerpts_of([("text", text)])[:1]), None)


def vectors(texts: list[str]) -> np.ndarray:
    return np.array([vector for vector in thread_pool().map(vector_of, texts) if vector is not None])


def claims(half: Half) -> dict[str, list[str]]:
    worthy = [post for post in half.by_line("checkworthy/posts") if post["checkworthy"]]
    return {
        "checkworthy, worth checking": texts(worthy),
        "checkthat": texts(half.whole(["checkthat/train", "checkthat/dev"][half.number])),
        "factgpt": texts(half.by_claim("factgpt/posts")),
        "rumoureval": texts(post for post in half.by_line("rumoureval/posts") if post["is_source"]),
    }


def chatter(half: Half) -> dict[str, list[str]]:
    return {
        "checkworthy, no claim": texts(p for p in half.by_line("checkworthy/posts") if not p["has_claim"]),
        "ordinary, chatter": texts(p for p in half.by_line("ordinary/posts") if p["kind"] == "chatter"),
        WRITTEN: written("chatter")[["fit", "report"][half.number]],
    }


def main(data: Path) -> None:
    fitted, reported = Half(data, 0), Half(data, 1)
    reviewed = [
        row for name in ("checkthat", "multilingual") for row in fitted.whole(f"{name}/factchecks")[:1000]
    ]
    more = {
        "multilingual": texts(fitted.whole("multilingual/posts")[:1500]),
        "reviewed": texts(reviewed, "claim"),
    }
    sets = {name: vectors(its) for name, its in (claims(fitted) | more | chatter(fitted)).items()}
    rows, names = np.concatenate(list(sets.values())), np.repeat(list(sets), list(map(len, sets.values())))
    is_claim = ~np.isin(names, list(chatter(fitted)))
    model = LogisticRegression(alpha=0.1, max_iter=500).fit(rows, is_claim, np.where(names == WRITTEN, 5, 1))
    np.savez(
        HEAD, weights=np.float32(model.coef_[0]), bias=np.float32(model.intercept_[0]), centre=rows.mean(0)
    )

    rumours = {"rumours (model-written)": [text for its in written("rumours")["report"] for text in its]}
    print(f"share that scores at least {MAY_BE_A_CLAIM}; at least {IS_A_CLAIM}")
    for name, its in (claims(reported) | rumours | chatter(reported)).items():
        scores = model.predict_proba(vectors(its))[:, 1]
        shares = (f"{(scores >= least).mean():.1%}" for least in (MAY_BE_A_CLAIM, IS_A_CLAIM))
        print(f"{name}: {'; '.join(shares)} of {len(scores)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
