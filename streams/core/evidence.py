"""What claims are checked against."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field

from streams.core.fields import Frozen, Id, Text, Timestamp


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("there are no words")
    return text


def _spell_boolean(value: object) -> object:
    """Spreadsheets and pandas turn the rating "False" into a boolean."""
    return str(value) if isinstance(value, bool) else value


def _pdq_hash(text: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{64}", pdq := text.strip().lower()):
        raise ValueError("a PDQ hash is 64 hexadecimal digits")
    return pdq


CLAIM_CHARACTERS = 500
"""How much of a fact-check's claim is read and shown."""
LISTED_IMAGE = "A listed image"
"""What stands for the claim in a match of a hash list."""
DECIDED_CLAIM = "decided-claim:"
"""The id of the platform's own fact-check is this, and then the id of the claim that a moderator decided."""
DISMISSED = "Dismissed"
"""The rating of a claim that moderators found to be satire, or harmless."""

PdqHash = Annotated[str, AfterValidator(_pdq_hash)]
NonBlankText = Annotated[Text, AfterValidator(_not_blank)]
Via = Literal["text", "image_text", "image"]
Stance = Literal["spreads", "disputes", "unclear"]


class Match(Frozen):
    """A fact-check that may cover a post."""

    id: str
    url: str | None
    publisher: str | None
    rating: str | None
    score: float
    claim: str | None = Field(None, description="The claim that the fact-check reviewed.")
    via: Via | None = Field(None, description="Where in the post it was matched.")
    trusted: bool = Field(True, description="Whether its rating may decide a verdict.")
    stance: Stance | None = Field(None, description="The post's stance on the claim, on a `verify` event.")
    says_more: bool = Field(
        False, description="Whether a post that spreads the claim asserts more than that."
    )

    @classmethod
    def of(
        cls, check: "FactCheck", score: float, via: Via, trusted: bool, stance: Stance | None = None
    ) -> Self:
        return cls(
            **check.model_dump(include={"id", "url", "publisher", "rating"}),
            claim=check.claim[:CLAIM_CHARACTERS],
            score=round(score, 4),
            via=via,
            trusted=trusted,
            stance=stance,
        )

    @property
    def claim_id(self) -> str | None:
        """The decided claim, if this is the platform's own fact-check."""
        return self.id.removeprefix(DECIDED_CLAIM) if self.id.startswith(DECIDED_CLAIM) else None

    @property
    def is_by_image(self) -> bool:
        return self.via in {"image", "image_text"}

    @property
    def is_photo_only(self) -> bool:
        """A photo that was once miscaptioned is innocent with another caption."""
        return self.via == "image" and self.stance != "spreads"

    def __str__(self) -> str:
        """For a moderator."""
        publisher = (self.publisher or "A fact-check") + (
            "" if self.trusted else " (not a trusted publisher)"
        )
        claim = f"“{self.claim}”" if self.claim else "the claim"
        review = f"rates {claim} as “{self.rating}”" if self.rating else f"reviews {claim}"
        stances = {
            "spreads": " The post spreads it.",
            "disputes": " The post disputes it.",
            "unclear": " The post's stance on it is unclear.",
            None: "",
        }
        if self.claim == LISTED_IMAGE:
            return f"{publisher} has one of the post's images."
        return f"{publisher} {review} <{self.url or self.id}>.{stances[self.stance]}"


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
    from_open_source: bool = False
    """Anyone can publish where it came from, so it is trusted only if its domain is."""
    images: tuple[Text, ...] = ()
    """The pictures that it is about. They are given as a post's are, and the index holds their keys."""
    pdq: tuple[PdqHash, ...] = ()

    @property
    def is_own(self) -> bool:
        """Whether it is a decision of the platform's moderators."""
        return self.id.startswith(DECIDED_CLAIM)


class HashList(Frozen):
    """The PDQ hashes of one file, which say nothing of what their images claim."""

    id: Id
    name: Text
    pdq: tuple[PdqHash, ...]

    def as_fact_check(self) -> FactCheck:
        return FactCheck(id=self.id, claim=LISTED_IMAGE, publisher=f"The hash list {self.name}")


Evidence = Document | FactCheck | HashList


class Passage(Frozen):
    """A part of a document that a search found."""

    document: Document
    text: str
    score: float
    trusted: bool = True
    """Whether it may decide a verdict. Web results may only if the operator trusts their domain."""
