"""Step 1: turns a post into text, with the verifier's own OCR, captioner and search."""

import asyncio
import re
from dataclasses import dataclass
from pathlib import Path

from streams.core.evidence import Document, Passage
from streams.core.post import Content
from streams.mmidr.context import PostContext
from streams.ragar.claims import normalize_post
from streams.ragar.cues import casts_doubt
from streams.ragar.reasoner import Claim, ParsedPost, Question
from streams.ragar.search import Search, shares_words
from streams.ragar.verifier import IMAGES_SHOWN
from streams.text.words import words
from streams.vision.caption import caption

_POST_CHARACTERS, _PART_CHARACTERS = 600, 250
_PASSAGES = 2
_FEWEST_WORDS_OF_A_COPY = 4
_RATING = re.compile(
    r"\b(?:real|true|genuine|authentic|(?:in)?accurate|(?:in)?correct|(?:un)?verified|supported"
    r"|label\w*|rated|rating|verdict|pants on fire|pinocchios?|scam|satire|mis(?:caption|attribut)\w*"
    r"|doctored|altered|legit\w*|unproven|unfounded|(?:missing|out of) context)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Augmenter:
    search: Search
    captioner: str | None

    @property
    def version(self) -> str:
        """What a context depends on, other than its post."""
        return repr([self.captioner, self.search.index.version, *self.search.web.setup])

    async def __call__(self, post_id: str, content: Content) -> PostContext:
        """The id serves only to keep the post's own record out of its evidence."""
        post, shown = await asyncio.to_thread(self._read, content)
        query = (post.words or shown)[:_POST_CHARACTERS]
        about_text, about_image = Question(query, query), Question(query, query, about_image=True)
        has_visual = post.images and self.search.web.vision_key
        found = await self.search(Claim(query, post), [about_text, *([about_image] if has_visual else [])])
        related = [passage for passage in found[about_text] if shares_words(query, passage)]
        return PostContext(
            post=post.text[:_POST_CHARACTERS],
            words_in_image=post.image_text[:_PART_CHARACTERS],
            image_shows=shown[:_PART_CHARACTERS],
            textual_evidence=_excerpts(related, post_id, post),
            visual_evidence=_excerpts(found.get(about_image, []), post_id, post),
        )

    def _read(self, content: Content) -> tuple[ParsedPost, str]:
        images = content.images[:IMAGES_SHOWN]
        shown = normalize_post(caption(images[0], self.captioner)) if images and self.captioner else ""
        image_text = normalize_post("\n".join(self.search.index.reader.read(images).texts))
        return ParsedPost(normalize_post(content.text), image_text, images), shown


def _excerpts(passages: list[Passage], post_id: str, post: ParsedPost) -> tuple[str, ...]:
    fair = (passage for passage in passages if not _gives_label_away(passage, post_id, post))
    # An answer such as "33%" means nothing without its title.
    pages = (" ".join(dict.fromkeys([_own_title(passage.document), passage.text])) for passage in fair)
    return tuple(dict.fromkeys(normalize_post(page)[:_PART_CHARACTERS] for page in pages))[:_PASSAGES]


def _own_title(document: Document) -> str:
    """A file without a title is indexed under its name, and people name files after their labels."""
    return "" if document.title == Path(document.id).stem else document.title


def _gives_label_away(passage: Passage, post_id: str, post: ParsedPost) -> bool:
    """The post's own record, or a page that rates something. Either rating goes, or absence would tell."""
    document, said = passage.document, words(post.text)
    page = f"{_own_title(document)}\n{passage.text}".replace("_", " ")
    is_copy = len(said) >= _FEWEST_WORDS_OF_A_COPY and " ".join(said) in " ".join(words(normalize_post(page)))
    return document.id == post_id or is_copy or casts_doubt(page) or bool(_RATING.search(page))
