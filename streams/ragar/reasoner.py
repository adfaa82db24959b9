"""What RAGAR asks of a model. There are two reasoners: `local` and `endpoint`."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal, Protocol

from streams.core.evidence import Passage
from streams.core.failures import Outage
from streams.core.verdict import Citation, Dropped, Step, VerifyLabel
from streams.evidence.matching.matcher import ClaimMatch

UnverifiedReason = Literal[
    "no_claim",
    "too_little_evidence",
    "conflicting_evidence",
    "unclear_rating",
    "unclear_stance",
    "untrusted_publisher",
    "known_photo",
    "unread_image",
    "over_budget",
    "waited_too_long",
    "reasoner_failed",
]
LowRiskReason = Literal["no_match", "disputes_claim", "dismissed", "withdrawn"]
Reason = Literal[UnverifiedReason, LowRiskReason]
ReadStance = Literal["asserts", "asserts_more", "disputes", "doubts", "does_not_assert"]
DetailedStance = Literal[ReadStance, "unknown_language", "another_day"]
"""The last two say why no model read it."""


class Abstention(Exception):
    """This check cannot go on, and the post is `unverified`. The message is its explanation."""

    def __init__(self, reason: Reason, explanation: str) -> None:
        super().__init__(explanation)
        self.reason: Reason = reason

    @property
    def conclusion(self) -> Conclusion:
        return Conclusion("unverified", str(self), self.reason)


class Unanswered(Outage):
    """A request keeps failing. Only an answer to another post's can show that this post is the cause."""


@dataclass(frozen=True)
class ParsedPost:
    text: str
    image_text: str = ""
    images: tuple[bytes, ...] = ()
    day: date | None = None

    @property
    def words(self) -> str:
        return f"{self.text}\n{self.image_text}".strip()


@dataclass(frozen=True)
class Claim:
    text: str
    post: ParsedPost
    image_context: str = ""
    is_whole: bool = True
    """False if the post says more than went into the claim. Such a post is never `supported`."""


@dataclass(frozen=True)
class Question:
    text: str
    query: str
    about_image: bool = False


@dataclass(frozen=True)
class Answer:
    """A question-answer pair. `quotes.cite` is the only source of citations."""

    question: Question
    text: str
    citation: Citation
    merit: float
    """Its rank among its round's answers: relevance, detail, novelty, confidence."""
    follow_ups: tuple[Question, ...] = ()
    """The next questions, which a reasoner notes here to save a call."""
    dropped: tuple[Dropped, ...] = ()

    def as_step(self) -> Step:
        return Step(
            question=self.question.text, answer=self.text, citations=(self.citation,), dropped=self.dropped
        )


@dataclass(frozen=True)
class Conclusion:
    label: VerifyLabel
    explanation: str
    reason: Reason | None = None


def inconclusive(explanation: str) -> Conclusion:
    return Conclusion("unverified", explanation, "too_little_evidence")


SearchResults = dict[Question, list[Passage]]


class Reasoner(Protocol):
    """Keeps nothing about a claim between calls. Any method may raise `Outage` or `Abstention`."""

    name: str
    """The model, and whatever else of the reasoner's own can change a verdict."""
    prompts: str
    """The version of its prompts."""
    most_calls: int
    """What a whole check is expected to take of the budget, at most."""

    async def write_claim(self, post: ParsedPost) -> Claim | None:
        """What the post asserts, in text and images together. None if there is nothing to check."""

    async def stances(self, post: ParsedPost, matches: Sequence[ClaimMatch]) -> Sequence[DetailedStance]:
        """The post's stance on the claim that each fact-check reviewed."""

    async def ask(self, claim: Claim, kept: Sequence[Answer], count: int) -> list[Question]:
        """At most `count` different questions that follow from the pairs kept so far."""

    async def answer(self, claim: Claim, kept: Sequence[Answer], results: SearchResults) -> list[Answer]:
        """Answers those questions that their search results can answer."""

    async def enough(self, claim: Claim, kept: Sequence[Answer]) -> bool:
        """The follow-up check: whether these pairs settle the claim."""

    async def decide(self, claim: Claim, kept: Sequence[Answer]) -> Conclusion:
        """The verdict from the pairs, with the reasoning that leads to it."""

    async def review(self, claim: Claim, kept: Sequence[Answer], draft: Conclusion) -> Conclusion:
        """Chain of verification: questions the draft against the quotes, and corrects it."""
