"""Splits posts so that no story, image or text is in both training and validation."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from streams.core.failures import Refusal

VALIDATION_SHARE = 0.15
_TRIES = 100


class Labelled(Protocol):
    @property
    def fake(self) -> bool: ...
    @property
    def group(self) -> str | None: ...
    @property
    def parts(self) -> frozenset[str]: ...


type Split[AnyExample] = tuple[list[AnyExample], list[AnyExample]]


def stories(examples: Sequence[Labelled]) -> list[list[int]]:
    """The examples' indexes, joined wherever two share a group, an image or a text."""
    joined = DisjointSet(range(len(examples)))
    first: dict[object, int] = {}
    for index, example in enumerate(examples):
        for link in [*example.parts, *([("group", example.group)] if example.group else [])]:
            joined.merge(first.setdefault(link, index), index)
    return sorted(map(sorted, joined.subsets()))


def split_by_story[AnyExample: Labelled](examples: Sequence[AnyExample], seed: int) -> Split[AnyExample]:
    """Of many random splits, the one that comes nearest to the wanted share of each class."""
    members = stories(examples)
    counts = np.array([np.bincount([examples[i].fake for i in story], minlength=2) for story in members])
    totals, random = counts.sum(0), np.random.default_rng(seed)
    candidates = []
    for _ in range(_TRIES):
        order = random.permutation(len(members))
        shares = counts[order].cumsum(0) / totals
        misses = np.where(((shares > 0) & (shares < 1)).all(1), abs(shares - VALIDATION_SHARE).sum(1), np.inf)
        candidates.append((misses.min(), order[: misses.argmin() + 1]))
    miss, chosen = min(candidates, key=lambda candidate: candidate[0])
    if miss == np.inf:
        raise Refusal(
            f"the posts form only {len(members)} stories (posts that share a group, an image or a text), "
            "too few to have both labels in training and in validation; add posts or pass --valid"
        )
    held_out = {index for story in chosen for index in members[story]}
    return (
        [example for index, example in enumerate(examples) if index not in held_out],
        [example for index, example in enumerate(examples) if index in held_out],
    )


def without_overlap[AnyExample: Labelled](
    train: Sequence[AnyExample], valid: Sequence[AnyExample]
) -> Split[AnyExample]:
    held_out = {part for example in valid for part in example.parts}
    return [example for example in train if held_out.isdisjoint(example.parts)], list(valid)
