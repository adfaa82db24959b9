"""Step 2: the teacher is told each post's label, and explains it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from tqdm import tqdm

from streams.core.failures import Outage
from streams.core.fields import digest
from streams.mmidr.context import Explanation, Label
from streams.mmidr.examples import Example
from streams.mmidr.journal import Journal, JournalEntry
from streams.mmidr.teachers import Teacher, TeacherInput
from streams.mmidr.training import TrainingPair
from streams.ragar.reasoner import Abstention

RATIONALES = "rationales.jsonl"


class _Written(JournalEntry):
    written_by: Literal["model"] = "model"
    teacher: str
    label: Label
    because: str


async def ask_teacher(examples: Sequence[Example], teacher: Teacher, folder: Path) -> list[TrainingPair]:
    """Asks only for what the folder lacks, and for copies once. A reason that did not come is empty."""
    journal = Journal(folder / RATIONALES, _Written)

    def key(asked: TeacherInput) -> str:
        return digest(teacher.name, asked[0].message, asked[1])

    def keep(asked: TeacherInput, explanation: Explanation) -> None:
        journal.add(
            _Written(key=key(asked), post_id=lacking[asked], teacher=teacher.name, **explanation._asdict())
        )
        progress.update()

    wanted = [(example.context, example.label) for example in examples]
    lacking = {one: it.post_id for one, it in zip(wanted, examples, strict=True) if not journal.get(key(one))}
    with tqdm(
        desc="asking the teacher", total=len(lacking), unit="post", leave=False, disable=None
    ) as progress:
        try:
            if lacking:
                await teacher.explain(list(lacking), keep)
        except Abstention:
            left = sum(not journal.get(key(one)) for one in lacking)
            advice = f"run this again in an hour, or raise it, to go on with the last {left} posts"
            raise Outage("the teacher", f"max_calls_per_hour is used up; {advice}") from None
    written = (journal.get(key(one)) for one in wanted)
    return [
        (context, Explanation(label, entry.because if entry else ""))
        for (context, label), entry in zip(wanted, written, strict=True)
    ]
