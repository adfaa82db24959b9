"""Reads a list of PDQ hashes, in any of the forms that Meta's ThreatExchange tools write.

Each form has one signal on a line, so the words on the line say what its hash is.
"""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from streams.core.failures import BadRecord

_LINES_TO_TELL = 50
_HASH = re.compile(r"(?<![\w/.])[0-9a-f]{64}(?![\w/.])", re.IGNORECASE)
_ANY_DIGEST = re.compile(r"[0-9a-f]{32}", re.IGNORECASE)
_STARTS_WITH_HASH = re.compile(rf"\W*(?:hash=)?{_HASH.pattern}", re.IGNORECASE)
_COLUMN = re.compile(r"\b(?:signal_str|(?:td_)?raw_indicator|indicator_?type|signal_type)\b", re.IGNORECASE)
_TYPED_HASH = re.compile(rf"\b(?:hash_)?pdq\W+{_HASH.pattern}|\bhash_pdq\b", re.IGNORECASE)
_PDQ = re.compile(r"(?:^|[\s,;\"'])(?:hash_)?pdq(?:_ocr)?[\s,;\"']", re.IGNORECASE)
_SHA = re.compile(r"sha_?256|vpdq", re.IGNORECASE)
_OUR_COLUMN = re.compile(r"(?:^|[{,;\t|])\s*\"?(?:claim|text)\"?\s*(?:[:,;\t|]|$)", re.IGNORECASE)
# A member's report that the image is harmless.
_HARMLESS = re.compile(r"\b(?:FALSE_POSITIVE|NEGATIVE_CLASS|NON_MALICIOUS)\b")


def is_hash_list(path: Path) -> bool:
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    lines = [line for _, line in islice(_lines(path), _LINES_TO_TELL)]
    if not lines or any(map(_OUR_COLUMN.search, lines)):
        return False
    if _is_typed(lines):
        return True
    return 2 * sum(bool(_STARTS_WITH_HASH.match(line)) for line in lines) >= len(lines)


def read_hashes(path: Path) -> Iterator[str | BadRecord]:
    """Where the lines name their type, other types are left out: a SHA-256 looks like a PDQ hash."""
    lines = list(_lines(path))
    is_typed = _is_typed([line for _, line in lines])
    has_begun = False
    for number, line in lines:
        found = _HASH.search(line)
        lacks_its_type = is_typed and not _PDQ.search(line)
        if _HARMLESS.search(line) or (lacks_its_type and (not found or _SHA.search(line))):
            continue
        if found and (line.replace('\\"', "").count('"') % 2 or lacks_its_type):
            yield BadRecord("invalid", f"line {number} has a hash, but no known type or an unclosed quote")
        elif found:
            has_begun = True
            yield found[0].lower()
        elif has_begun or is_typed or _ANY_DIGEST.search(line):
            yield BadRecord("invalid", f"line {number} has no PDQ hash, which is 64 hexadecimal digits")


def _is_typed(lines: list[str]) -> bool:
    names_types = any(_COLUMN.search(line) or _TYPED_HASH.search(line) for line in lines)
    return names_types and any(map(_ANY_DIGEST.search, lines))


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        yield from ((number, line) for number, line in enumerate(lines, 1) if line.strip(' \t\n,;"'))
