"""Checks that a quote really is in its document."""

import re

from streams.core.evidence import Passage
from streams.core.verdict import Citation

# Models retype these. Any other difference may change the meaning, and fails the check.
_ALIKE = {mark: f"[{marks}]" for marks in ("'‘’", '"“”', "-‐‑–—") for mark in marks}
_SHORTEST = 12


def cite(passage: Passage, quote: str) -> Citation | None:
    """A citation in the document's own characters, or None if the passage does not hold the quote."""
    words = ["".join(_ALIKE.get(c, re.escape(c)) for c in word) for word in quote.split()]
    # A quote may not begin or end inside a word or number: "safe" is no quote from "unsafe", nor 15 of 150.
    pattern = r"(?<![a-z\d])(?<!\d[.,])" + r"\s+".join(words) + r"(?:(?<![a-z\d])|(?![a-z\d]|[.,]\d))"
    found = re.search(pattern, passage.text, re.IGNORECASE) if words else None
    document = passage.document
    if not found or found[0] not in document.text or len(found[0]) < min(_SHORTEST, len(passage.text)):
        return None
    return Citation(document_id=document.id, url=document.url, title=document.title, quote=found[0])
