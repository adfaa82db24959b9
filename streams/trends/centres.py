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
        self._owners: dict[int, Owner] = {}
        self._rows: dict[Owner, int] = {}
        self._free_rows: list[int] = []
        self._scanned: dict[int, list[int]] = {}
        """By their signs, the rows that were near the means of `scanned_for`."""
        self._written: dict[int, int] = {}
        """The signs of the rows that have changed since."""
        self._least_cosine = least_cosine
        # Signs differ in proportion to the angle. A few standard deviations more lose almost no neighbour.
        share = np.arccos(least_cosine) / np.pi
        self._most_of_first_bits, self._most_bits = (
            int(bits * share + bits**0.5 * slack) for bits, slack in ((width // 2, 1.1), (width, 1.25))
        )

    def put(self, owner: Owner, mean: Vector) -> None:
        if (row := self._rows.get(owner)) is None:
            row = self._rows[owner] = self._free_rows.pop() if self._free_rows else len(self._rows)
            self._owners[row] = owner
        self._means[row], self._signs[:, row] = mean, (signs := _signs_of(mean))
        self._written[row] = _as_number(signs)

    def remove(self, owner: Owner) -> None:
        self._free_rows.append(row := self._rows.pop(owner))
        del self._owners[row]

    @contextmanager
    def scanned_for(self, means: Vector) -> Iterator[None]:
        """Makes `nearest` quick for these. Scans in a row find the signs in the processor's cache."""
        self._scanned = {_as_number(signs): self._scan(signs) for signs in _signs_of(means)}
        self._written.clear()
        try:
            yield
        finally:
            self._scanned = {}

    def nearest(self, owner: Owner) -> Owner | None:
        """None, if no other is near enough."""
        row, most = self._rows[owner], self._most_bits
        if (found := self._scanned.get(ours := _as_number(self._signs[:, row]))) is None:
            found = self._scan(self._signs[:, row])
        else:
            found = found + [each for each, its in self._written.items() if (its ^ ours).bit_count() <= most]
        if not (rows := [each for each in found if each != row and each in self._owners]):
            return None
        cosines = self._means.take(rows, 0) @ self._means[row]
        best = cosines.argmax()
        return self._owners[rows[best]] if cosines[best] >= self._least_cosine else None

    def _scan(self, signs: Signs) -> list[int]:
        """The rows that may be near. Half of the signs rule out nearly every centre."""
        half, used = len(signs) // 2, len(self._rows) + len(self._free_rows)
        bits = _bits_apart(self._signs[:half, :used], signs[:half])
        rows = (bits <= self._most_of_first_bits).nonzero()[0]
        rest = _bits_apart(self._signs[half:].take(rows, 1), signs[half:])
        alike: list[int] = rows[np.add(bits[rows], rest, dtype=np.uint16) <= self._most_bits].tolist()
        return alike


def _bits_apart(columns: Signs, signs: Signs) -> NDArray[np.uint8]:
    """Of at most 255 bits."""
    bits: NDArray[np.uint8] = np.bitwise_count(columns[0] ^ signs[0])
    for word in range(1, len(signs)):
        bits += np.bitwise_count(columns[word] ^ signs[word])
    return bits


def _signs_of(vectors: Vector) -> Signs:
    return np.packbits(vectors > 0, -1).view(np.uint64)


def _as_number(signs: Signs) -> int:
    """Python compares a few of these sooner than NumPy can start to."""
    return int.from_bytes(signs.tobytes())
