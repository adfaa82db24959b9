"""The shapes of an endpoint's replies. A model writes fields in order, so reasons come before conclusions."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from streams.core.verdict import VerifyLabel
from streams.ragar.reasoner import Stance


def _at_most(**limit: Any) -> Any:
    """Stops a small model from running on. A server that ignores it does no harm, so we do not check it."""
    return Field(json_schema_extra=limit)


Line = Annotated[str, _at_most(maxLength=200)]
Paragraph = Annotated[str, _at_most(maxLength=500)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class WrittenClaim(Strict):
    image_context: Line
    claim: Paragraph


class Stances(Strict):
    stances: Annotated[list[Stance], _at_most(maxItems=3)]


class Asked(Strict):
    question: Line
    about_image: bool


class Questions(Strict):
    questions: Annotated[list[Asked], _at_most(minItems=1, maxItems=6)]


class Answered(Strict):
    question: Literal[1, 2, 3, 4, 5, 6]
    quote: Paragraph
    answer: Line
    merit: Literal[1, 2, 3, 4, 5]


class Round(Strict):
    answers: Annotated[list[Answered], _at_most(maxItems=6)]
    enough: bool
    next_questions: Annotated[list[Asked], _at_most(maxItems=3)]


class Veracity(Strict):
    reasoning: Paragraph
    conflicting: bool
    verdict: VerifyLabel
    explanation: Paragraph


class Check(Strict):
    question: Line
    answer: Line


class Verification(Strict):
    checks: Annotated[list[Check], _at_most(minItems=1, maxItems=3)]
    verdict: VerifyLabel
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
