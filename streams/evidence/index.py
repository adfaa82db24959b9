"""One version of the evidence. It never changes, and any number of threads may search it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from streams.core.evidence import Document, Evidence, Match, Passage
from streams.core.post import Content
from streams.evidence.corpus import Corpus
from streams.evidence.fact_checks import FactCheckIndex
from streams.evidence.matching.excerpts import sections_of
from streams.evidence.matching.matcher import ClaimMatch, Matcher
from streams.evidence.photos import PhotoBank, PhotoMatch
from streams.int8.text_model import EMBEDDER, text_model
from streams.text.visible import search_text, visible_text
from streams.vision.views import ImageReader

_LONGEST_QUERY = 2000
_OWN_VERSION_CHARACTERS = 12


@dataclass(frozen=True)
class PostMatches:
    claims: list[ClaimMatch]
    photos: list[PhotoMatch]

    @property
    def photos_alone(self) -> list[PhotoMatch]:
        """Those whose fact-checks the words do not match too."""
        matched = {claim.fact_check.id for claim in self.claims}
        return [photo for photo in self.photos if photo.fact_check.id not in matched]

    @property
    def matches(self) -> list[Match]:
        return [*(c.as_match() for c in self.claims), *(photo.as_match() for photo in self.photos_alone)]


@dataclass(frozen=True)
class Index:
    """With only a `matcher` and a `reader`, it is the empty index."""

    matcher: Matcher
    reader: ImageReader
    version: str | None = None
    embedder: str = ""
    """Of the documents."""
    documents: Corpus[Document] | None = None
    fact_checks: FactCheckIndex | None = None
    photos: PhotoBank | None = None
    own: Index | None = None
    """The platform's own fact-checks, of the claims that moderators have decided."""

    @property
    def published_version(self) -> str | None:
        """Of all but the platform's own fact-checks."""
        return split_version(self.version)[0]

    @property
    def has_fact_checks(self) -> bool:
        return bool(self.fact_checks or self.own)

    def search(self, query: str, limit: int) -> list[Passage]:
        query = search_text(visible_text(query))[:_LONGEST_QUERY]
        if not self.documents or not query:
            return []
        hits = self.documents.search(query, text_model(EMBEDDER, self.embedder)(query), limit)
        return [
            Passage(document=hit.record, text=hit.record.text[slice(*hit.span)].strip(), score=hit.score)
            for hit in hits
        ]

    def screen_matches(self, content: Content) -> tuple[Match, ...]:
        """The fact-checks that may cover the post: by its words, those in its images, or the images."""
        claims = self.matcher.screen(sections_of(content, self.likely_image_texts(content)))
        photos = [photo for bank in self._banks for photo in bank.screen(content.images)]
        return tuple(PostMatches(claims, photos).matches)

    def confirm(self, content: Content, image_texts: Sequence[str]) -> PostMatches:
        """The matches that pass the second look."""
        claims = self.matcher.covering(sections_of(content, image_texts))
        return PostMatches(claims, self._confirmed_photos(content))

    def nearest(self, content: Content, limit: int) -> list[tuple[Match, float]]:
        """The confirmed photos, and the likeliest claims however low they score, with the screen's scores."""
        photos = self._confirmed_photos(content)
        claims = self.matcher.nearest(sections_of(content, self.likely_image_texts(content)), limit)
        return [(photo.as_match(), photo.score) for photo in photos] + [
            (each.as_match(), score) for each, score in claims
        ]

    def likely_image_texts(self, content: Content) -> tuple[str, ...]:
        """Nothing is read while there is no claim to match it with."""
        return self.reader.read_likely(content.images).texts if self.has_fact_checks else ()

    def records(self) -> Iterator[Evidence]:
        for corpus in (self.documents, self.fact_checks):
            yield from corpus.records() if corpus else ()
        yield from self.photos.hash_lists() if self.photos else ()

    @property
    def _banks(self) -> list[PhotoBank]:
        return [index.photos for index in (self.own, self) if index and index.photos]

    def _confirmed_photos(self, content: Content) -> list[PhotoMatch]:
        return [photo for bank in self._banks for photo in bank.confirmed(content.images)]


def join_versions(published: str | None, own: str) -> str:
    return f"{published or ''}+{own[:_OWN_VERSION_CHARACTERS]}"


def split_version(version: str | None) -> tuple[str | None, str | None]:
    """That of the published evidence, and the start of that of the platform's own fact-checks."""
    published, _, own = (version or "").partition("+")
    return published or None, own or None
