"""Compares the teacher with its students, on a folder with train.jsonl, valid.jsonl and test.jsonl.

python benchmarks/mmidr.py DATA/fakeddit WORK valid label-only distilled

A student is trained when first named, and kept in WORK with the teacher's rationales.
"""

import argparse
import asyncio
import json
import time
from pathlib import Path

from streams.cli.output import Problems
from streams.cli.wiring.mmidr import Workshop
from streams.mmidr.dossier import STUDENT_PROMPT
from streams.mmidr.grounding import contradicts, is_grounded, is_sound
from streams.mmidr.recipe import Recipe
from streams.mmidr.scores import score, share
from streams.mmidr.student import MANIFEST, load_student, save_student
from streams.mmidr.teachers import load_teacher
from streams.mmidr.training import train
from streams.mmidr.writer import Writer, load_model
from streams.settings import load_settings

STUDENTS = {
    "unweighted": {"label_weight": 1},
    "unfiltered": {"drop_unsound": False},
    "distilled": {},
    "label-only": {"epochs": 0},
}


def lessons_of(workshop, options, **changes):
    recipe = Recipe(base=workshop.settings.student_base, **changes)
    examples = asyncio.run(workshop.examples(options.data / "train.jsonl"))
    return asyncio.run(workshop.lessons(examples, recipe))


def writer_of(name, workshop, options):
    settings, folder = workshop.settings, options.work / name
    if name == "teacher":
        return load_teacher(settings.teacher, settings.writer_threads)
    if name == "untrained":
        return Writer(*load_model(settings.student_base), STUDENT_PROMPT, settings.writer_threads)
    if not (folder / MANIFEST).exists():
        lessons, manifest = lessons_of(workshop, options, **STUDENTS[name])
        folder.mkdir(exist_ok=True)
        save_student(train(lessons, manifest.recipe), manifest, folder)
    return load_student(folder, settings.writer_threads).writer


def judge_lessons(lessons):
    return {
        **share("grounded", [is_grounded(answer.because, dossier) for dossier, answer in lessons]),
        **share("contradictory", [contradicts(answer) for _, answer in lessons]),
        **share("sound", [is_sound(answer, dossier) for dossier, answer in lessons]),
    }


def speed(writer, examples):
    """One post at a time, as a worker meets them: its label and its rationale."""
    start = time.monotonic()
    answers = [writer.answers([example.dossier])[0] for example in examples]
    seconds, words = time.monotonic() - start, sum(len(answer.because.split()) for answer in answers)
    return {"seconds_a_post": round(seconds / len(answers), 2), "words": round(words / len(answers), 1)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("step", choices=["teach", "valid", "test", "speed", "read"])
    parser.add_argument("models", nargs="*", help=f"teacher, untrained, {', '.join(STUDENTS)}")
    parser.add_argument("--rationales", type=int, default=100, help="how many are scored, timed or read")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    workshop = Workshop(load_settings(), options.work, None, Problems())

    if options.step == "teach":
        print(json.dumps(judge_lessons(lessons_of(workshop, options)[0])))
    for name in options.models:
        writer = writer_of(name, workshop, options)
        split = "valid" if options.step == "valid" else "test"
        examples = asyncio.run(workshop.examples(options.data / f"{split}.jsonl"))
        few = examples[: options.rationales]
        if options.step == "read":
            for example, answer in zip(few, writer.answers([it.dossier for it in few]), strict=True):
                print(example.label, example.dossier.message, answer.sentence, sep="\t")
        else:
            figures = speed(writer, few) if options.step == "speed" else score(writer, examples, len(few))
            print(json.dumps({"model": name, "step": options.step, **figures}), flush=True)


if __name__ == "__main__":
    main()
