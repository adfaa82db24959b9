"""Steps 3 and 4: fine-tunes the student with LoRA to write each post's label and rationale."""

import math
import random
from collections.abc import Sequence
from operator import itemgetter
from typing import Any, get_args

import torch
from peft import LoraConfig, get_peft_model
from tqdm import tqdm
from transformers import get_linear_schedule_with_warmup

from streams.mmidr.dossier import STUDENT_PROMPT, Answer, Dossier, Label
from streams.mmidr.grounding import is_sound
from streams.mmidr.packing import SHARED, Packed, Tokens, packs
from streams.mmidr.recipe import Recipe
from streams.mmidr.template import Template
from streams.mmidr.writer import load_model

_BATCH = 8
_RANK = 8
_LEARNING_RATE = 1e-3

Lesson = tuple[Dossier, Answer]
Weighted = tuple[Tokens, list[float]]
"""A lesson's tokens, and how much it matters to predict each."""


def train(lessons: Sequence[Lesson], recipe: Recipe) -> Any:
    """Gives a peft model. It learns the labels first, which costs little, and then the rationales too."""
    torch.manual_seed(recipe.seed)
    network, tokenizer = load_model(recipe.base)
    lora = LoraConfig(task_type="CAUSAL_LM", r=_RANK, lora_alpha=2 * _RANK, target_modules="all-linear")
    student, template = get_peft_model(network, lora), Template(tokenizer, STUDENT_PROMPT)
    labels = [(dossier, Answer(answer.label, "")) for dossier, answer in lessons]
    usual = Recipe(base=recipe.base)
    for taught, epochs, loss in (labels, recipe.label_epochs, usual), (lessons, recipe.epochs, recipe):
        draw = random.Random(recipe.seed)
        course = [lesson for _ in range(epochs) for lesson in evenly_mixed(taught, draw)]
        _teach(student, template, [weighted(lesson, template, loss) for lesson in course])
    return student


def evenly_mixed(lessons: Sequence[Lesson], draw: random.Random) -> list[Lesson]:
    """Shuffled, with the same share of each label throughout. A lopsided batch teaches only its majority."""
    placed = []
    for label in get_args(Label):
        alike = [lesson for lesson in lessons if lesson[1].label == label]
        draw.shuffle(alike)
        placed += [((rank + 0.5) / len(alike), lesson) for rank, lesson in enumerate(alike)]
    return [lesson for _, lesson in sorted(placed, key=itemgetter(0))]


def _teach(student: Any, template: Template, course: Sequence[Weighted]) -> None:
    weights = [weight for weight in student.parameters() if weight.requires_grad]
    optimizer, steps = torch.optim.AdamW(weights, _LEARNING_RATE), math.ceil(len(course) / _BATCH)
    schedule = get_linear_schedule_with_warmup(optimizer, steps // 10, steps)
    for start in tqdm(range(0, len(course), _BATCH), "training", unit="step", leave=False, disable=None):
        _add_gradients(student, template.start, course[start : start + _BATCH])
        torch.nn.utils.clip_grad_norm_(weights, 1)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()


def weighted(lesson: Lesson, template: Template, recipe: Recipe) -> Weighted:
    """A lesson without a rationale teaches its label alone."""
    dossier, answer = lesson
    question = template.question(dossier)
    label, *reason = *template.answer(*answer), template.end
    if not answer.because or (recipe.drop_unsound and not is_sound(answer, dossier)):
        reason = []
    # The opening is learnt too, so that a chat server's reply begins with it unprompted.
    opening = len(template.opening)
    weights = [0.0] * (len(question) - opening) + [1] * opening + [recipe.label_weight] + [1] * len(reason)
    return [*question, label, *reason], weights


def _add_gradients(student: Any, start: Tokens, batch: Sequence[Weighted]) -> None:
    total = sum(sum(weights) for _, weights in batch)
    for pack in packs([tokens for tokens, _ in batch]):
        inputs = Packed().extend({SHARED: start} | pack)
        weights = torch.tensor([0.0] * len(start) + [weight for row in pack for weight in batch[row][1]])
        taught = weights.nonzero()[:, 0]
        logits = student(**inputs, logits_to_keep=taught - 1, use_cache=False).logits[0]
        losses = torch.nn.functional.cross_entropy(logits, inputs["input_ids"][0, taught], reduction="none")
        (losses @ weights[taught] / total).backward()
