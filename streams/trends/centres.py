"""The search for the cluster whose centre is nearest to another's."""

import numpy as np
import simsimd

from streams.int8.text_model import Vector


class Centres[Owner]:
    """A centre is the mean of unit vectors. So the product of two is the mean cosine of their members."""

    def __init__(self, width: int, capacity: int, least_cosine: float) -> None:
        self._means = np.zeros((capacity, width), np.float32)
        self._signs = np.zeros((capacity, width // 8), np.uint8)
        self._owners: list[Owner] = []
        self._rows: dict[Owner, int] = {}
        self._least_cosine = least_cosine
        # Signs differ in proportion to the angle. Three standard deviations more lose almost no neighbour.
        self._most_bits = width * np.arccos(least_cosine) / np.pi + 1.5 * width**0.5

    def put(self, owner: Owner, mean: Vector) -> None:
        if owner not in self._rows:
            self._rows[owner] = len(self._owners)
            self._owners.append(owner)
        row = self._rows[owner]
        self._means[row], self._signs[row] = mean, np.packbits(mean > 0)

    def remove(self, owner: Owner) -> None:
        """The last row takes its place, so that a search reads no empty row."""
        row, last = self._rows.pop(owner), self._owners.pop()
        if last is not owner:
            self._owners[row], self._rows[last] = last, row
            self._means[row], self._signs[row] = (
                self._means[len(self._owners)],
                self._signs[len(self._owners)],
            )

    def nearest(self, owner: Owner) -> Owner | None:
        """None, if no other is near enough."""
        row, signs = self._rows[owner], self._signs[: len(self._owners)]
        bits = simsimd.cdist(signs[row : row + 1], signs, "hamming", dtype="bin8", out_dtype="int16")  # type: ignore[arg-type]
        rows = np.flatnonzero(np.asarray(bits)[0] <= int(self._most_bits))
        cosines = np.where(rows == row, -1, np.einsum("ij,j->i", self._means[rows], self._means[row]))
        best = cosines.argmax()
        return self._owners[rows[best]] if cosines[best] >= self._least_cosine else None
