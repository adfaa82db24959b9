"""Many posts in one sequence: they share the prompt's start, need no padding, and cannot see each other."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

TokenIds = list[int]

SHARED = -1
# Attention takes the square of this.
_TOKENS_IN_A_PACK = 640


def packs(rows: Sequence[TokenIds]) -> Iterator[dict[int, TokenIds]]:
    """The rows in order, by their indexes, in groups that are worth running together."""
    pack: dict[int, TokenIds] = {}
    for index, row in enumerate(rows):
        if pack and sum(map(len, pack.values())) + len(row) > _TOKENS_IN_A_PACK:
            yield pack
            pack = {}
        pack[index] = row
    if pack:
        yield pack


@dataclass
class PackedSequence:
    """Remembers which row owns each token so far. `SHARED` tokens come first, and every row sees them."""

    owners: list[int] = field(default_factory=list)

    def extend(self, rows: Mapping[int, TokenIds]) -> dict[str, Any]:
        """Adds tokens to the rows, and gives a causal model's arguments for those new tokens."""
        start = len(self.owners)
        self.owners += [owner for owner, row in rows.items() for _ in row]
        owners = torch.tensor(self.owners)
        sees = ((owners == owners[start:, None]) | (owners == SHARED)).tril(start)
        return {
            "input_ids": torch.tensor([[token for row in rows.values() for token in row]]),
            "position_ids": sees.sum(1)[None] - 1,
            "attention_mask": torch.where(sees, 0.0, -torch.inf)[None, None],
        }
