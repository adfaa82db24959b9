"""The search for the cluster whose centre is nearest to another's."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from streams.int8.text_model import Vector

Signs = NDArray[np.uint64]


class Centres[Owner]:
    """A centre is the mean of unit vectors. So the product of two is the mean cosine of their members."""

    def __init__(self, width: int, capacity: int, least_cosine: float) -> None:
        self._means = np.zeros((capacity, width), np.float32)
        self._signs = np.zeros((width // 64, capacity), np.uint64)
        """A column for each centre, so that a scan reads long rows."""
        self._owners: list[Owner] = []
        self._rows: dict[Owner, int] = {}
        self._scanned: dict[bytes, list[int]] = {}
        """By their signs, the rows that were near the means of `scanned_for`."""
        self._written: set[int] = set()
        """The rows that have changed since."""
        self._least_cosine = least_cosine
        # Signs differ in proportion to the angle. A few standard deviations more lose almost no neighbour.
        share = np.arccos(least_cosine) / np.pi
        self._first_words = width // 128
        self._most_bits = [int(n * share + n**0.5 * slack) for n, slack in ((width // 2, 1.1), (width, 1.5))]

    def put(self, owner: Owner, mean: Vector) -> None:
        if owner not in self._rows:
            self._rows[owner] = len(self._owners)
            self._owners.append(owner)
        self._write(self._rows[owner], mean, _signs_of(mean))

    def remove(self, owner: Owner) -> None:
        """The last row takes its place, so that a search reads no empty row."""
        row, last = self._rows.pop(owner), self._owners.pop()
        if last is not owner:
            self._owners[row], self._rows[last] = last, row
            self._write(row, self._means[len(self._owners)], self._signs[:, len(self._owners)])

    @contextmanager
    def scanned_for(self, means: Vector) -> Iterator[None]:
        """Makes `nearest` quick for these. Scans in a row find the signs in the processor's cache."""
        self._scanned = {signs.tobytes(): self._scan(signs) for signs in _signs_of(means)}
        self._written.clear()
        try:
            yield
        finally:
            self._scanned = {}

    def nearest(self, owner: Owner) -> Owner | None:
        """None, if no other is near enough."""
        row = self._rows[owner]
        signs = self._signs[:, row]
        if (found := self._scanned.get(signs.tobytes())) is None:
            found = self._scan(signs)
        else:
            found = found + self._with_like_signs(signs, np.fromiter(self._written, np.intp))
        if not (rows := [each for each in found if each != row and each < len(self._owners)]):
            return None
        cosines = self._means.take(rows, 0) @ self._means[row]
        best = cosines.argmax()
        return self._owners[rows[best]] if cosines[best] >= self._least_cosine else None

    def _write(self, row: int, mean: Vector, signs: Signs) -> None:
        self._means[row], self._signs[:, row] = mean, signs
        self._written.add(row)

    def _scan(self, signs: Signs) -> list[int]:
        """The rows that may be near. Half of the signs rule out nearly every centre."""
        words = zip(self._signs[: self._first_words, : len(self._owners)], signs, strict=False)
        first, *others = (np.bitwise_count(theirs ^ ours) for theirs, ours in words)
        return self._with_like_signs(signs, (sum(others, first) <= self._most_bits[0]).nonzero()[0])

    def _with_like_signs(self, signs: Signs, rows: NDArray[np.intp]) -> list[int]:
        bits = np.bitwise_count(self._signs.take(rows, 1) ^ signs[:, None]).sum(0, np.uint16)
        alike: list[int] = rows[bits <= self._most_bits[1]].tolist()
        return alike


def _signs_of(vectors: Vector) -> Signs:
    return np.packbits(vectors > 0, -1).view(np.uint64)
