"""Cuts a post into the parts that are matched: its passages, and each of their sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from streams.core.evidence import Via
from streams.core.post import Content, Post
from streams.text.sentences import Span, sentences, spans
from streams.text.visible import search_text, visible_text

PASSAGE_CHARACTERS = 600
_LEAST_SENTENCE_BYTES = 12

Sections = Sequence[tuple[Via, str]]
"""A post's texts, in the order in which a reader meets them."""


@dataclass(frozen=True)
class Excerpt:
    text: str
    context: str
    """The text with what stands around it, emoji too. The stance is read from this."""
    via: Via
    is_whole_post: bool
    """Whether the context is all that the post says."""

    def overlaps(self, other: "Excerpt") -> bool:
        return self.text in other.text or other.text in self.text


def sections_of(post: Post | Content, image_text: str = "") -> Sections:
    return [("text", post.text), ("text", post.attached_text), ("image_text", image_text)]


def excerpts_of(sections: Sections) -> list[Excerpt]:
    """Each distinct text once."""
    post, excerpts = "", dict[str, tuple[Via, Span]]()
    for via, section in sections:
        if text := _without_repeats(visible_text(section)):
            offset, post = len(post), f"{post}{text}\n"
            for start, end in _parts(text):
                excerpts.setdefault(search_text(text[start:end]), (via, (offset + start, offset + end)))
    post = post.strip()
    return [
        Excerpt(text, _around(post, *span), via, len(post) <= PASSAGE_CHARACTERS)
        for text, (via, span) in excerpts.items()
        if any(map(str.isalpha, text))
    ]


def _without_repeats(text: str) -> str:
    distinct: dict[str, str] = {}
    for sentence in sentences(text):
        distinct.setdefault(sentence.strip(), sentence)
    return "".join(distinct.values()).strip()


def _parts(text: str) -> Iterator[Span]:
    yield from spans(text, PASSAGE_CHARACTERS)
    start = 0
    for sentence in sentences(text):
        if len(sentence.strip().encode()) >= _LEAST_SENTENCE_BYTES and len(sentence) <= PASSAGE_CHARACTERS:
            yield start, start + len(sentence)
        start += len(sentence)


def _around(post: str, start: int, end: int) -> str:
    """As much as a passage holds, with the span as near to its middle as the post allows."""
    first = max(min((start + end - PASSAGE_CHARACTERS) // 2, len(post) - PASSAGE_CHARACTERS), 0)
    return " ".join(post[first : first + PASSAGE_CHARACTERS].split())
