"""The fitted part of matching: logistic regressions over what the pretrained models give."""

import math
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple, Self, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, ValidationError, model_validator

from streams.core.failures import Refusal, describe
from streams.core.fields import Frozen, digest

SHIPPED = Path(__file__).parent / "shipped"
WEIGHTS, CARD = "heads.json", "README.md"

HeadName = Literal[
    "screen",
    "second_look",
    "english_states",
    "english_doubts",
    "english_disputes",
    "english_remark_doubts",
    "english_remark_disputes",
    "multilingual_states",
    "multilingual_doubts",
    "multilingual_disputes",
    "multilingual_remark_doubts",
    "multilingual_remark_disputes",
]


class Features(NamedTuple):
    scores: list[float]
    """A few numbers that each say much, such as a cosine."""
    states: NDArray[np.float32]
    """A model's hidden states: many numbers that each say little."""

    @property
    def row(self) -> NDArray[np.float64]:
        return np.concatenate([self.scores, self.states])


class Head(Frozen):
    model_config = ConfigDict(allow_inf_nan=False)

    threshold: float
    """The logit at which the score is 0.5."""
    bias: float
    weights: tuple[float, ...]
    spreads: tuple[float, ...]
    """The prior's standard deviation for each weight. It bounds how far a refit moves that weight."""

    def __call__(self, features: Features) -> float:
        logit = float((self._weights * features.row).sum()) + self.bias - self.threshold
        return (1 + math.tanh(logit / 2)) / 2

    @cached_property
    def _weights(self) -> NDArray[np.float64]:
        return np.array(self.weights)


class Heads(Frozen):
    format_version: Literal[1] = 1
    heads: dict[HeadName, Head]

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if missing := set(get_args(HeadName)) - self.heads.keys():
            raise ValueError(f"the head {min(missing)} is missing")
        return self

    def __getitem__(self, name: HeadName) -> Head:
        return self.heads[name]

    @cached_property
    def version(self) -> str:
        return digest(self.model_dump_json())[:12]


def read_heads(folder: Path | None = None) -> Heads:
    """By default, the shipped ones."""
    shipped = _read(SHIPPED)
    heads = _read(folder) if folder else shipped
    sizes = ((len(heads[n].weights), len(heads[n].spreads), len(h.weights)) for n, h in shipped.heads.items())
    if any(len(set(each)) > 1 for each in sizes):
        raise Refusal(f"the heads in {folder} do not fit this release's models; run `evidence fit` again")
    return heads


def write_heads(folder: Path, heads: Heads, card: str) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / CARD).write_text(card, "utf-8")
        (folder / WEIGHTS).write_text(heads.model_dump_json() + "\n", "ascii")
    except OSError as error:
        raise Refusal(f"cannot write the heads to {folder}: {error.strerror}") from None


def _read(folder: Path) -> Heads:
    try:
        return Heads.model_validate_json((folder / WEIGHTS).read_bytes())
    except ValidationError as error:
        raise Refusal(f"{folder / WEIGHTS} is damaged, or from a later release: {describe(error)}") from None
    except OSError as error:
        raise Refusal(f"{folder} holds no heads ({error.strerror}); `evidence fit` writes them") from None
