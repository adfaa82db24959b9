"""The search for the cluster whose centre is nearest to another's."""

import numpy as np

from streams.int8.text_model import Vector


class Centres[Owner]:
    """A centre is the mean of unit vectors. So the product of two is the mean cosine of their members."""

    def __init__(self, width: int, capacity: int, least_cosine: float) -> None:
        self._means = np.zeros((capacity, width), np.float32)
        self._signs = np.zeros((width // 64, capacity), np.uint64)
        """A column for each centre, so that a scan reads long rows."""
        self._owners: list[Owner] = []
        self._rows: dict[Owner, int] = {}
        self._least_cosine = least_cosine
        # Signs differ in proportion to the angle. A few standard deviations more lose almost no neighbour.
        share = np.arccos(least_cosine) / np.pi
        self._first_words = width // 128
        self._most_bits = [int(n * share + n**0.5 * slack) for n, slack in ((width // 2, 1.1), (width, 1.5))]

    def put(self, owner: Owner, mean: Vector) -> None:
        if owner not in self._rows:
            self._rows[owner] = len(self._owners)
            self._owners.append(owner)
        row = self._rows[owner]
        self._means[row], self._signs[:, row] = mean, np.packbits(mean > 0).view(np.uint64)

    def remove(self, owner: Owner) -> None:
        """The last row takes its place, so that a search reads no empty row."""
        row, last = self._rows.pop(owner), self._owners.pop()
        if last is not owner:
            self._owners[row], self._rows[last] = last, row
            self._means[row] = self._means[len(self._owners)]
            self._signs[:, row] = self._signs[:, len(self._owners)]

    def nearest(self, owner: Owner) -> Owner | None:
        """None, if no other is near enough."""
        row, signs = self._rows[owner], self._signs[:, : len(self._owners)]
        # Half of the signs rule out nearly every centre.
        first, *others = (np.bitwise_count(each ^ each[row]) for each in signs[: self._first_words])
        bits = sum(others, first)
        bits[row] = 255
        rows = (bits <= self._most_bits[0]).nonzero()[0]
        all_bits = np.bitwise_count(self._signs.take(rows, 1) ^ signs[:, row, None]).sum(0)
        if not len(rows := rows[all_bits <= self._most_bits[1]]):
            return None
        cosines = self._means[rows] @ self._means[row]
        best = cosines.argmax()
        return self._owners[rows[best]] if cosines[best] >= self._least_cosine else None
