"""Steps 3 and 4: fine-tunes the student with LoRA to write each post's label and rationale."""

import math
import random
from collections.abc import Sequence
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from tqdm import tqdm
from transformers import get_linear_schedule_with_warmup

from streams.mmidr.dossier import STUDENT_PROMPT, Answer, Dossier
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
    """Gives a peft model. A lesson without a rationale teaches its label alone."""
    torch.manual_seed(recipe.seed)
    network, tokenizer = load_model(recipe.base)
    lora = LoraConfig(task_type="CAUSAL_LM", r=_RANK, lora_alpha=2 * _RANK, target_modules="all-linear")
    student, template = get_peft_model(network, lora), Template(tokenizer, STUDENT_PROMPT)
    rows = [weighted(lesson, template, recipe) for lesson in lessons]
    shuffle = random.Random(recipe.seed).sample
    course = [row for _ in range(recipe.epochs) for row in shuffle(rows, len(rows))]

    weights = [weight for weight in student.parameters() if weight.requires_grad]
    optimizer, steps = torch.optim.AdamW(weights, _LEARNING_RATE), math.ceil(len(course) / _BATCH)
    schedule = get_linear_schedule_with_warmup(optimizer, steps // 10, steps)
    for start in tqdm(range(0, len(course), _BATCH), "training", unit="step", leave=False, disable=None):
        _add_gradients(student, template.start, course[start : start + _BATCH])
        torch.nn.utils.clip_grad_norm_(weights, 1)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
    return student


def weighted(lesson: Lesson, template: Template, recipe: Recipe) -> Weighted:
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
