"""Splits text into sentences, and into spans of a limited size."""

import re
from collections.abc import Iterator

Span = tuple[int, int]

_SENTENCE_END = re.compile(
    r"(?<![ .][A-Z])(?<!\b(?:Mr|Ms|Dr|St|Jr|Sr|vs))(?<!\b(?:Mrs|Sen|Rep|Gov))"
    r"[.!?।؟][\"'”’)]*\s+(?![\s\d])|[。！？]|\n\s*+(?![a-z])"
)
# Where a long text may be cut, from the best place to the worst.
_BREAKS = [re.compile(r"\n\s*\n"), _SENTENCE_END, re.compile(r"\n"), re.compile(r"\s")]


def sentences(text: str) -> list[str]:
    """Slices that, joined, give the text back."""
    ends = [found.end() for found in _SENTENCE_END.finditer(text)]
    return [text[a:b] for a, b in zip([0, *ends], [*ends, len(text)], strict=True) if a < b]


def spans(text: str, size: int) -> Iterator[Span]:
    """Covers the text with spans of at most `size` characters, which end with a sentence where they can."""
    start = 0
    while len(text) - start > size:
        ends = ([m.end() for m in cut.finditer(text, start + size // 4, start + size)] for cut in _BREAKS)
        end = next((found[-1] for found in ends if found), start + size)
        yield start, end
        start = end
    yield start, len(text)
