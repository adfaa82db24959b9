"""Cuts a post into the parts that are matched: its passages, and each of their sentences."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from streams.core.evidence import Via
from streams.core.post import Content, Post
from streams.text.sentences import Span, sentences, spans
from streams.text.visible import search_text, visible_text
from streams.text.words import share_a_subject, stems

PASSAGE_CHARACTERS = 600
_ROOM_OF_AN_IMAGE = PASSAGE_CHARACTERS // 2
_LEAST_SENTENCE_BYTES = 12
_WORDS_OF_A_STAMP = 2

Sections = Sequence[tuple[Via, str]]
"""A post's texts, in the order in which a reader meets them."""


@dataclass(frozen=True)
class Excerpt:
    text: str
    around: str
    """The text with what stands around it, emoji too."""
    via: Via
    is_whole_post: bool
    """Whether the context is all that the post says."""
    remark: str = ""
    """If the text is an image's, what the author writes beside it."""

    @property
    def context(self) -> str:
        """The stance is read from this."""
        if not self.remark:
            return self.around
        ended = self.around + "." * self.around[-1:].isalnum()
        return " ".join([ended, *self.remark.split()])[:PASSAGE_CHARACTERS]

    def overlaps(self, other: Excerpt) -> bool:
        return self.text in other.text or other.text in self.text


def sections_of(post: Post | Content, image_texts: Iterable[str] = ()) -> Sections:
    return [("text", post.text), ("text", post.attached_text), *(("image_text", t) for t in image_texts)]


def excerpts_of(sections: Sections) -> list[Excerpt]:
    """Each distinct text once. One image's words are no context for another's."""
    texts = [(via, text) for via, section in sections if (text := _without_repeats(visible_text(section)))]
    written = "\n".join(text for via, text in texts if via == "text")
    remark = written[:PASSAGE_CHARACTERS]
    shown = [text for via, text in texts if via == "image_text"]
    beside = [text for text in shown if _may_remark_on(text, written)]
    post, offset = "\n".join([written, *beside]), 0
    is_short = sum(len(text) + 1 for _, text in texts) <= PASSAGE_CHARACTERS + 1
    excerpts: dict[str, Excerpt] = {}
    for via, text in texts:
        for start, end in _parts(text):
            if (part := search_text(text[start:end])) in excerpts or not any(map(str.isalpha, part)):
                continue
            if via == "text":
                around = _around(post, offset + start, offset + end, PASSAGE_CHARACTERS)
                excerpts[part] = Excerpt(part, around, via, is_short and beside == shown)
            else:
                around = _around(text, start, end, max(PASSAGE_CHARACTERS - len(remark), _ROOM_OF_AN_IMAGE))
                excerpts[part] = Excerpt(part, around, via, is_short and len(shown) == 1, remark)
        offset += len(text) + 1
    return list(excerpts.values())


def _may_remark_on(shown: str, written: str) -> bool:
    """It is a stamp, such as FALSE, or it is on the same subject."""
    return len(stems(shown)) <= _WORDS_OF_A_STAMP or share_a_subject(shown, written)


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


def _around(text: str, start: int, end: int, size: int) -> str:
    """So many characters, with the span as near to their middle as the text allows."""
    first = max(min((start + end - size) // 2, len(text) - size), 0)
    return " ".join(text[first : first + size].split())
