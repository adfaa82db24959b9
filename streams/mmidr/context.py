"""The input of the teacher and the student, and the form of their output."""

from typing import Literal, NamedTuple

from streams.core.fields import Frozen
from streams.ragar.prompts import Prompts, as_data

Label = Literal["fake", "real"]

PROMPTS = Prompts(__file__)
OPENING = "The post is"
STUDENT_PROMPT = [{"role": "system", "content": PROMPTS["task"]}]


class PostContext(Frozen):
    """It has no place for a label, an id, a group, a file's name or a link, so none can leak through it."""

    post: str = ""
    words_in_image: str = ""
    image_shows: str = ""
    textual_evidence: tuple[str, ...] = ()
    visual_evidence: tuple[str, ...] = ()

    @property
    def fields(self) -> dict[str, object]:
        return self.model_dump(exclude_defaults=True)

    @property
    def message(self) -> str:
        return as_data(self.fields)

    @property
    def words(self) -> str:
        parts = self.post, self.words_in_image, self.image_shows
        return "\n".join([*parts, *self.textual_evidence, *self.visual_evidence])


class Explanation(NamedTuple):
    """The label comes first, so that it can be read without waiting for the reason."""

    label: Label
    because: str

    @property
    def sentence(self) -> str:
        return f"{OPENING} {self.label} because {self.because}"
