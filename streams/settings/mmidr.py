"""Settings of distilling, and of the student."""

from pathlib import Path

from pydantic import Field

from streams.core.fields import Frozen


class MmidrSettings(Frozen):
    teacher: str = Field("HuggingFaceTB/SmolLM2-1.7B-Instruct", description="Used if there is no endpoint.")
    student_base: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
    student: Path | None = Field(None, description="A folder that `distill` wrote.")
    student_seconds: float = Field(20, gt=0, description="The longest that a label waits for its rationale.")
    writer_threads: int = Field(2, gt=0, description="Cores that the local teacher, or the student, uses.")
