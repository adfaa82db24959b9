"""How much wording two texts share, in any language. Rare words count for more than common ones.

Words are compared by their runs of four letters, which see through endings and misspellings. A word's rarity
comes from the sentence encoder's vocabulary, and not from the index, so a score means the same in any index.
"""

import math
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

import regex

from streams.evidence.fact_checks import sentence_encoder

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"([{_UNSPACED}]+)|([\w--[{_UNSPACED}]]+)", regex.V1)
_ACCENT = regex.compile(r"(?<=\p{Latin})\p{Mn}")
# In nats. The commonest words count for almost nothing, and no word counts for more than a rare name.
_COMMON, _LEAST, _MOST = 5.5, 0.3, 10.5


@dataclass(frozen=True)
class Wording:
    runs: dict[str, float]
    """The weight of each run of letters."""
    total: float

    @classmethod
    def of(cls, text: str) -> Wording:
        runs: dict[str, float] = {}
        for unspaced, word in _WORD.findall(_ACCENT.sub("", unicodedata.normalize("NFD", text.casefold()))):
            for piece in sentence_encoder().tokenize(unspaced).tokens if unspaced else [word]:
                runs |= _runs(piece.lstrip("▁"))
        return cls(runs, sum(runs.values()) + 1e-9)

    @property
    def size(self) -> float:
        return _logarithm(self.total)

    def shared_with(self, other: Wording) -> list[float]:
        """The shared weight: as a share of both texts, of this one and of the other, and as a size."""
        shared = math.fsum(
            min(self.runs[run], other.runs[run]) for run in self.runs.keys() & other.runs.keys()
        )
        of_both = shared / math.sqrt(self.total * other.total)
        return [of_both, shared / self.total, shared / other.total, _logarithm(shared)]


@lru_cache(50_000)
def _runs(word: str) -> dict[str, float]:
    # Token ids are in order of frequency, so by Zipf's law an id gives its token's information.
    information = sum(math.log(id + 1) + 2 for id in sentence_encoder().tokenize(word).ids)
    padded = f" {word} "
    runs = [padded[start : start + 4] for start in range(max(len(padded) - 3, 1))]
    return dict.fromkeys(runs, min(max(information - _COMMON, _LEAST), _MOST) ** 2 / len(runs))


def _logarithm(weight: float) -> float:
    return math.log1p(weight / 50)
