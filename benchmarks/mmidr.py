"""Compares the teacher with its students, on a folder with train.jsonl, valid.jsonl and test.jsonl.

python benchmarks/mmidr.py DATA/fakeddit WORK valid label-only distilled

A student is trained when first named, and kept in WORK with the teacher's rationales.
"""

import argparse
import asyncio
import json
import time
from pathlib import Path

from streams.app.mmidr import Distiller
from streams.mmidr.chat_model import ChatModel, load_model
from streams.mmidr.context import STUDENT_PROMPT
from streams.mmidr.grounding import contradicts, is_grounded, is_sound
from streams.mmidr.scores import score, share
from streams.mmidr.student import MANIFEST, load_student, save_student
from streams.mmidr.teachers import load_teacher
from streams.mmidr.training import Recipe, train
from streams.settings import load_settings

STUDENTS = {
    "unweighted": {"label_weight": 1},
    "unfiltered": {"drop_unsound": False},
    "distilled": {},
    "label-only": {"epochs": 0},
}


def pairs_of(distiller, options, **changes):
    recipe = Recipe(base=distiller.settings.student_base, **changes)
    examples = asyncio.run(distiller.examples(options.data / "train.jsonl"))
    return asyncio.run(distiller.pairs(examples, recipe))


def model_of(name, distiller, options):
    settings, folder = distiller.settings, options.work / name
    if name == "teacher":
        return load_teacher(settings.teacher, settings.writer_threads)
    if name == "untrained":
        return ChatModel(*load_model(settings.student_base), STUDENT_PROMPT, settings.writer_threads)
    if not (folder / MANIFEST).exists():
        pairs, manifest = pairs_of(distiller, options, **STUDENTS[name])
        folder.mkdir(exist_ok=True)
        save_student(train(pairs, manifest.recipe), manifest, folder)
    return load_student(folder, settings.writer_threads).model


def score_pairs(pairs):
    return {
        **share("grounded", [is_grounded(explanation.because, context) for context, explanation in pairs]),
        **share("contradictory", [contradicts(explanation) for _, explanation in pairs]),
        **share("sound", [is_sound(explanation, context) for context, explanation in pairs]),
    }


def speed(model, examples):
    """One post at a time, as a worker meets them: its label and its rationale."""
    start = time.monotonic()
    explanations = [model.explanations([example.context])[0] for example in examples]
    seconds, words = (
        time.monotonic() - start,
        sum(len(explanation.because.split()) for explanation in explanations),
    )
    return {
        "seconds_a_post": round(seconds / len(explanations), 2),
        "words": round(words / len(explanations), 1),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("step", choices=["teach", "valid", "test", "speed", "read"])
    parser.add_argument("models", nargs="*", help=f"teacher, untrained, {', '.join(STUDENTS)}")
    parser.add_argument("--rationales", type=int, default=100, help="how many are scored, timed or read")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    distiller = Distiller(load_settings(), options.work, None, print)

    if options.step == "teach":
        print(json.dumps(score_pairs(pairs_of(distiller, options)[0])))
    for name in options.models:
        model = model_of(name, distiller, options)
        split = "valid" if options.step == "valid" else "test"
        examples = asyncio.run(distiller.examples(options.data / f"{split}.jsonl"))
        few = examples[: options.rationales]
        if options.step == "read":
            for example, explanation in zip(few, model.explanations([it.context for it in few]), strict=True):
                print(example.label, example.context.message, explanation.sentence, sep="\t")
        else:
            figures = speed(model, few) if options.step == "speed" else score(model, examples, len(few))
            print(json.dumps({"model": name, "step": options.step, **figures}), flush=True)


if __name__ == "__main__":
    main()
