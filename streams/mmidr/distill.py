"""MMIDR, from augmented posts to a student and its scores."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from streams.core.failures import Refusal
from streams.fndclip.training.dataset import require_both_labels
from streams.fndclip.training.split import split_by_story, without_overlap
from streams.mmidr.dossier import STUDENT_PROMPT
from streams.mmidr.examples import Example
from streams.mmidr.grounding import is_sound
from streams.mmidr.rationales import RATIONALES, elicit
from streams.mmidr.recipe import Recipe
from streams.mmidr.scores import score
from streams.mmidr.student import Manifest, load_student, save_student
from streams.mmidr.teachers import Teacher
from streams.mmidr.training import train

_RATIONALES_SCORED = 64


@dataclass(frozen=True)
class Distillation:
    teacher: Teacher
    recipe: Recipe
    captioner: str | None
    threads: int

    async def run(
        self, posts: Sequence[Example], valid: Sequence[Example] | None, out: Path
    ) -> dict[str, object]:
        taught, held_out = self.split(posts, valid)
        lessons = await elicit(taught, self.teacher, out)
        if not (written := [(dossier, answer) for dossier, answer in lessons if answer.because]):
            raise Refusal(
                f"the teacher {self.teacher.name} gave no usable rationale; try another model or "
                f"endpoint_options, or delete {out / RATIONALES} to ask again"
            )
        manifest = Manifest(
            recipe=self.recipe, teacher=self.teacher.name, prompt=STUDENT_PROMPT, captioner=self.captioner
        )
        save_student(train(lessons, self.recipe), manifest, out)
        student = load_student(out, self.threads)
        return {
            "student": student.name,
            "teacher": self.teacher.name,
            "trained_on": len(lessons),
            "rationales": len(written),
            "sound_rationales": sum(is_sound(answer, dossier) for dossier, answer in written),
            **score(student.writer, held_out, _RATIONALES_SCORED),
        }

    def split(
        self, posts: Sequence[Example], valid: Sequence[Example] | None
    ) -> tuple[list[Example], list[Example]]:
        if valid is None:
            require_both_labels(Counter(post.fake for post in posts), 2, "distilling")
            return split_by_story(posts, self.recipe.seed)
        if not valid:
            raise Refusal("none of the validation posts can be used")
        groups = {post.group for post in valid if post.group}
        taught, held_out = without_overlap([post for post in posts if post.group not in groups], valid)
        require_both_labels(Counter(post.fake for post in taught), 1, "distilling, apart from the validation")
        return taught, held_out
