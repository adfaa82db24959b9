"""What the student model makes of a post that the verifier could not decide."""

from typing import Literal

from pydantic import Field

from streams.core.fields import Frozen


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
