"""The languages of a text, as CLD2 sees them."""

from typing import NamedTuple

import pycld2


class Detected(NamedTuple):
    size: int
    """The bytes of text that it went by."""
    shares: list[tuple[str, int]]
    """Each language's code and percentage, the main one first. Empty if the detector is not sure."""


def detect(text: str, best_effort: bool = False) -> Detected:
    # The detector rejects some characters that are not printable.
    printable = "".join(filter(str.isprintable, text))
    reliable, size, found = pycld2.detect(printable, isPlainText=True, bestEffort=best_effort)
    return Detected(size, [(code, share) for _, code, share, _ in found if reliable])
