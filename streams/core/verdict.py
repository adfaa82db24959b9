"""The verifier's verdict, and the student's rationale where there is none."""

from typing import Literal

from pydantic import Field

from streams.core.fields import Frozen

VerdictLabel = Literal["supported", "refuted", "unverified"]
VerifyLabel = Literal[VerdictLabel, "low_risk"]
"""A check ends `low_risk` if the post only resembled a known claim, or argues against a false one."""
NOT_CHECKED = frozenset({"over_budget", "waited_too_long", "reasoner_failed"})
"""The reasons of an `unverified` label that say nothing of the post."""
StrategyName = Literal["torag", "corag", "subquestions"]


class Citation(Frozen):
    document_id: str
    url: str | None
    title: str
    quote: str


class Dropped(Frozen):
    """A question of the same round that lost the elimination. It has no answer if it found nothing new."""

    question: str
    answer: str | None


class Step(Frozen):
    question: str
    answer: str
    citations: tuple[Citation, ...] = ()
    dropped: tuple[Dropped, ...] = ()


class Verdict(Frozen):
    claim: str
    strategy: str
    reasoner: str
    explanation: str
    steps: tuple[Step, ...] = ()
    prompts: str | None = None
    image_context: str | None = None


class Rationale(Frozen):
    """A model's opinion. It rests on no checked quote, so it is no verdict, and it changes no label."""

    kind: Literal["model_opinion"] = "model_opinion"
    leaning: Literal["fake", "real"]
    text: str
    grounded: bool = Field(description="Whether all that it cites is in what the model was given.")
    model: str = Field(description="The student's base model, and the version of its adapter.")

    def __str__(self) -> str:
        warning = "" if self.grounded else " Its reason is not drawn from the post or the evidence."
        return f"A model's opinion, not a verdict ({self.model}): “{self.text}”{warning}"
