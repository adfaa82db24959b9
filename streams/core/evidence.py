"""What claims are checked against."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from streams.core.fields import Frozen, Id, Text, Timestamp


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("there are no words")
    return text


def _spell_boolean(value: object) -> object:
    """Spreadsheets and pandas turn the rating "False" into a boolean."""
    return str(value) if isinstance(value, bool) else value


NonBlankText = Annotated[Text, AfterValidator(_not_blank)]


class Match(Frozen):
    """A fact-check that may cover a post."""

    id: str
    url: str | None
    publisher: str | None
    rating: str | None
    score: float


class Document(Frozen):
    id: Id
    text: NonBlankText
    title: Text = ""
    url: Text | None = None
    published: Timestamp | None = None


class FactCheck(Frozen):
    """A published review of a claim. `claim` is the rumour as it circulated, and no evidence for itself."""

    id: Id
    claim: NonBlankText
    title: Text = ""
    rating: Annotated[Text | None, BeforeValidator(_spell_boolean)] = None
    url: Text | None = None
    publisher: Text | None = None
    published: Timestamp | None = None

    def as_match(self, score: float) -> Match:
        return Match(
            id=self.id, url=self.url, publisher=self.publisher, rating=self.rating, score=round(score, 4)
        )


Evidence = Document | FactCheck


class Passage(Frozen):
    """A part of a document that a search found."""

    document: Document
    text: str
    score: float
    trusted: bool = True
    """Whether it may decide a verdict. Web results may only if the operator trusts their domain."""
