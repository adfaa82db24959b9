"""Cuts a post into the parts that are matched: its passages, and each of their sentences."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from streams.core.evidence import Via
from streams.core.post import Content, Post
from streams.text.sentences import Span, sentences, spans
from streams.text.visible import search_text, visible_text
from streams.text.words import stems

PASSAGE_CHARACTERS = 600
_LEAST_SENTENCE_BYTES = 12
_WORDS_OF_A_SUBJECT = 2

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


def sections_of(post: Post | Content, image_texts: Iterable[str] = ()) -> Sections:
    return [("text", post.text), ("text", post.attached_text), *(("image_text", t) for t in image_texts)]


def excerpts_of(sections: Sections) -> list[Excerpt]:
    """Each distinct text once. One image's words are no context for another's."""
    texts = [(via, text) for via, section in sections if (text := _without_repeats(visible_text(section)))]
    written = "\n".join(text for via, text in texts if via == "text")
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
                context = _around(post, offset + start, offset + end, PASSAGE_CHARACTERS)
                excerpts[part] = Excerpt(part, context, via, is_short and beside == shown)
            else:
                room = PASSAGE_CHARACTERS - min(len(written), PASSAGE_CHARACTERS // 2)
                context = with_remark(_around(text, start, end, room), written)
                excerpts[part] = Excerpt(part, context, via, is_short and len(shown) == 1)
        offset += len(text) + 1
    return list(excerpts.values())


def _may_remark_on(shown: str, written: str) -> bool:
    """It is a stamp, such as FALSE, or it is on the same subject."""
    words = stems(shown)
    return len(words) <= _WORDS_OF_A_SUBJECT or len(words & stems(written)) >= _WORDS_OF_A_SUBJECT


def with_remark(shown: str, remark: str) -> str:
    """What an image says, and then what the author says about it."""
    if not remark:
        return shown
    return " ".join([shown + "." * shown[-1:].isalnum(), *remark[:PASSAGE_CHARACTERS].split()])[
        :PASSAGE_CHARACTERS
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


def _around(text: str, start: int, end: int, size: int) -> str:
    """So many characters, with the span as near to their middle as the text allows."""
    first = max(min((start + end - size) // 2, len(text) - size), 0)
    return " ".join(text[first : first + size].split())
