"""The schemas of replies. A model writes fields in order, so reasons come before conclusions."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from streams.core.verdict import VerdictLabel
from streams.ragar.reasoner import ReadStance


def _at_most(**limit: Any) -> Any:
    """Stops a small model from running on. A server that ignores it does no harm, so we do not check it."""
    return Field(json_schema_extra=limit)


ShortText = Annotated[str, _at_most(maxLength=200)]
Paragraph = Annotated[str, _at_most(maxLength=500)]


class StrictReply(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class WrittenClaim(StrictReply):
    image_context: ShortText
    claim: Paragraph


class Stances(StrictReply):
    stances: Annotated[list[ReadStance], _at_most(maxItems=3)]


class Asked(StrictReply):
    question: ShortText
    about_image: bool


class Questions(StrictReply):
    questions: Annotated[list[Asked], _at_most(minItems=1, maxItems=6)]


class Answered(StrictReply):
    question: Literal[1, 2, 3, 4, 5, 6]
    quote: Paragraph
    answer: ShortText
    merit: Literal[1, 2, 3, 4, 5]


class Round(StrictReply):
    answers: Annotated[list[Answered], _at_most(maxItems=6)]
    enough: bool
    next_questions: Annotated[list[Asked], _at_most(maxItems=3)]


class Veracity(StrictReply):
    reasoning: Paragraph
    conflicting: bool
    verdict: VerdictLabel
    explanation: Paragraph


class Check(StrictReply):
    question: ShortText
    answer: ShortText


class Verification(StrictReply):
    checks: Annotated[list[Check], _at_most(minItems=1, maxItems=3)]
    verdict: VerdictLabel
    explanation: Paragraph


class _Message(BaseModel):
    content: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int = Field(0, ge=0)
    completion_tokens: int = Field(0, ge=0)


class Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None
