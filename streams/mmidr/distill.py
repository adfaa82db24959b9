"""Trains a student on the teacher's explanations, and scores it."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from streams.core.failures import Refusal
from streams.fndclip.training.dataset import require_both_labels
from streams.fndclip.training.split import Split, split_by_story, without_overlap
from streams.mmidr.examples import Example
from streams.mmidr.grounding import is_sound
from streams.mmidr.rationales import RATIONALES
from streams.mmidr.scores import score
from streams.mmidr.student import StudentManifest, load_student, save_student
from streams.mmidr.training import TrainingPair, train

_RATIONALES_SCORED = 64


def hold_out(posts: Sequence[Example], valid: Sequence[Example] | None, seed: int) -> Split[Example]:
    """The posts to learn from and those to score on. No story is in both."""
    if valid is None:
        require_both_labels(Counter(post.fake for post in posts), 2, "distilling")
        return split_by_story(posts, seed)
    if not valid:
        raise Refusal("none of the validation posts can be used")
    groups = {post.group for post in valid if post.group}
    training, held_out = without_overlap([post for post in posts if post.group not in groups], valid)
    require_both_labels(Counter(post.fake for post in training), 1, "distilling, apart from the validation")
    return training, held_out


def distill(
    pairs: Sequence[TrainingPair],
    held_out: Sequence[Example],
    manifest: StudentManifest,
    out: Path,
    threads: int,
) -> dict[str, object]:
    """The scores are of the student as a worker loads it."""
    if not (written := [(context, explanation) for context, explanation in pairs if explanation.because]):
        raise Refusal(
            f"the teacher {manifest.teacher} gave no usable rationale; try another model or "
            f"endpoint_options, or delete {out / RATIONALES} to ask again"
        )
    save_student(train(pairs, manifest.recipe), manifest, out)
    student = load_student(out, threads)
    return {
        "student": student.name,
        "teacher": manifest.teacher,
        "trained_on": len(pairs),
        "rationales": len(written),
        "sound_rationales": sum(is_sound(explanation, context) for context, explanation in written),
        **score(student.model, held_out, _RATIONALES_SCORED),
    }
