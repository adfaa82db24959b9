"""How closely a passage bears on a claim, and which of its sentences do."""

from functools import lru_cache

from streams.int8.text_model import EMBEDDER, RERANKER, Vector, text_model
from streams.text.sentences import sentences
from streams.text.words import stems

_QUOTE_CHARACTERS = 450


class Relevance:
    def __init__(self, embedder: str, reranker: str) -> None:
        self._reranker = reranker
        self._embed = lru_cache(256)(lambda text: text_model(EMBEDDER, embedder)(text))
        self._score = lru_cache(1024)(self._measure)

    def __call__(self, claim: str, text: str) -> float:
        """About 0 for the same field, 10 for the same subject and 20 for the very point."""
        wanted = stems(claim)
        if len(wanted & stems(text)) < min(2, len(wanted) / 3):
            return float("-inf")
        return self._score(claim, text)

    def _measure(self, claim: str, text: str) -> float:
        cosine: Vector = self._embed(claim) @ self._embed(text)
        return float(20 * cosine + text_model(RERANKER, self._reranker)(claim, text)[0])


def best_sentences(claim: str, passage: str) -> str:
    """The run of sentences, short enough to read at a glance, that shares most words with the claim."""
    parts, runs = sentences(passage), []
    for start, run in enumerate(parts):
        for following in parts[start + 1 :]:
            if len(run) + len(following) > _QUOTE_CHARACTERS:
                break
            run += following
        runs.append(run.strip())
    wanted = stems(claim)
    return max(runs, key=lambda run: len(wanted & stems(run)))
