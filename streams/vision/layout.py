"""Joins the lines that OCR found into paragraphs, and leaves out what an app drew around a post."""

from collections.abc import Iterable
from typing import NamedTuple

import regex

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:[a-z]{0,3}(?:ary|ber)|ch|il|e|y|ust|t)?\.?"
_CLOCK = r"\d\d?:\d\d(?: ?[ap]\.?m\b\.?)?"
_AGE = r"\d\d? ?(?:[smhdwy]|mins?|hrs?|(?:minute|hour|day|week|month|year)s? ago)\b(?: ago)?"
_DATE = rf"\b{_MONTH} ?\d\d?\b|\d\d? {_MONTH}(?!\w)|\d+[/.]\d\d?[/.]\d+"
_WHO_OR_WHEN = regex.compile(rf"@[\w.@]+|\b[ru]/\w+|{_CLOCK}|{_AGE}|{_DATE}|just now", regex.IGNORECASE)
_BUTTONS = (
    "retweet|repost|quote|tweet|like|repl(?:y|ies)|comment|share|view|bookmark|follow(?:ing|er)?|subscribe"
    "|(?:see|show|read) more|translate|thread|post|yesterday at|today at|forwarded(?: many times)?|edited"
    "|twitter(?: for \\w+| web \\w+)?|replying to|lte|[45]g"
)
_COUNT_OR_BUTTON = regex.compile(rf"(?:{_BUTTONS})s?(?![a-z])|\d[\d.,]*[km%]?", regex.IGNORECASE)
_CLOCK_AT_THE_END = regex.compile(rf"(?<=[.!?]) *{_CLOCK}\W*$", regex.IGNORECASE)
_NAME_AND_HANDLE = regex.compile(
    rf"[^@]{{1,50}}@[\w.@]+\W+(?:{_AGE}|{_DATE})\W*(?:\d{{4}})?\W*", regex.IGNORECASE
)
_UNSPACED_BREAK = regex.compile(
    r"(?<=[\p{Han}\p{Hiragana}\p{Katakana}，。]) (?=[\p{Han}\p{Hiragana}\p{Katakana}])"
)
_RIGHT_TO_LEFT = regex.compile(r"\p{Arabic}")
_WORDS_OF_A_NAME = 5
_LINE_SPACING = 1.6


class Line(NamedTuple):
    text: str
    left: float
    top: float
    right: float
    bottom: float

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2


def text_of(lines: Iterable[Line]) -> str:
    paragraphs = (" ".join(_without_furniture(block)) for block in _blocks(_rows(lines)))
    return _UNSPACED_BREAK.sub("", "\n".join(filter(None, paragraphs)))


def _rows(lines: Iterable[Line]) -> list[Line]:
    """Joins the pieces of one line, which wide spaces have split."""
    rows: list[Line] = []
    for line in sorted(lines, key=lambda line: line.left):
        for place, row in enumerate(rows):
            height = min(row.height, line.height)
            if abs(row.middle - line.middle) < height / 2 and line.left - row.right < 1.5 * height:
                pieces = [row.text, line.text]
                step = -1 if all(map(_RIGHT_TO_LEFT.search, pieces)) else 1
                rows[place] = row._replace(text=" ".join(pieces[::step]), right=line.right)
                break
        else:
            rows.append(line)
    return rows


def _blocks(rows: Iterable[Line]) -> list[list[str]]:
    """A row goes on with the block that ends just above it, so columns stay apart."""
    blocks: list[list[Line]] = []
    for row in sorted(rows, key=lambda row: row.middle):
        if above := next((block for block in reversed(blocks) if _follows(row, block[-1])), None):
            above.append(row)
        else:
            blocks.append([row])
    return [[" ".join(row.text.split()) for row in block] for block in blocks]


def _follows(row: Line, above: Line) -> bool:
    is_below = row.left < above.right and above.left < row.right
    return is_below and row.middle - above.middle < _LINE_SPACING * (row.height + above.height) / 2


def _without_furniture(block: list[str]) -> list[str]:
    """A row of digits alone stays where it ends or interrupts a sentence."""
    first, *rest = block
    if rest and len(first.split()) <= _WORDS_OF_A_NAME and _is_byline(rest[0]):
        block = rest[1:]
    while block and (_is_byline(block[0]) or _NAME_AND_HANDLE.fullmatch(block[0])):
        block = block[1:]
    while block and _is_furniture(block[-1]) and not _ends_a_sentence(block):
        block = block[:-1]
    return [_CLOCK_AT_THE_END.sub("", row) for row in block]


def _is_byline(row: str) -> bool:
    return bool(_WHO_OR_WHEN.search(row)) and _is_furniture(row)


def _is_furniture(row: str) -> bool:
    """An icon is often read as one letter."""
    return not regex.search(r"\p{L}\p{L}|\p{Han}", _COUNT_OR_BUTTON.sub(" ", _WHO_OR_WHEN.sub(" ", row)))


def _ends_a_sentence(block: list[str]) -> bool:
    """Such as "in" above "May 2020": one or two words under a sentence that has not ended."""
    is_short = len(block[-1].split()) <= 2 or block[-1].endswith((".", "!", "?"))
    return len(block) > 1 and is_short and block[-2][-1].isalnum() and not _is_furniture(block[-2])
