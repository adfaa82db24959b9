"""Steps 3 and 4: fine-tunes the student with LoRA to write each post's label and rationale."""

import math
import random
from collections.abc import Sequence
from itertools import batched
from operator import itemgetter
from typing import Any, get_args

import torch
from peft import LoraConfig, get_peft_model
from tqdm import tqdm
from transformers import get_linear_schedule_with_warmup

from streams.core.fields import Frozen
from streams.mmidr.chat_model import load_model
from streams.mmidr.context import STUDENT_PROMPT, Explanation, Label, PostContext
from streams.mmidr.grounding import is_sound
from streams.mmidr.packing import SHARED, PackedSequence, TokenIds, packs
from streams.mmidr.template import ChatTemplate

_BATCH = 8
_RANK = 8
_LEARNING_RATE = 1e-3

TrainingPair = tuple[PostContext, Explanation]
WeightedTokens = tuple[TokenIds, list[float]]
"""A pair's tokens, and the weight of each in the loss."""


class Recipe(Frozen):
    """The paper's own recipe has no `label_epochs` and a `label_weight` of 1, and drops nothing."""

    base: str
    epochs: int = 1
    seed: int = 0
    label_epochs: int = 2
    """Passes over the labels alone, before the `epochs` with rationales."""
    label_weight: float = 10
    """What the label's token counts for in the loss of those `epochs`, where each other counts for 1."""
    drop_unsound: bool = True


def train(pairs: Sequence[TrainingPair], recipe: Recipe) -> Any:
    """Gives a peft model. It learns the labels first, which costs little, and then the rationales too."""
    torch.manual_seed(recipe.seed)
    network, tokenizer = load_model(recipe.base)
    lora = LoraConfig(task_type="CAUSAL_LM", r=_RANK, lora_alpha=2 * _RANK, target_modules="all-linear")
    student, template = get_peft_model(network, lora), ChatTemplate(tokenizer, STUDENT_PROMPT)
    labels = [(context, Explanation(explanation.label, "")) for context, explanation in pairs]
    usual = Recipe(base=recipe.base)
    for training, epochs, loss in (labels, recipe.label_epochs, usual), (pairs, recipe.epochs, recipe):
        draw = random.Random(recipe.seed)
        rows = [pair for _ in range(epochs) for pair in evenly_mixed(training, draw)]
        _train_on(student, template, [weighted(pair, template, loss) for pair in rows])
    return student


def evenly_mixed(pairs: Sequence[TrainingPair], draw: random.Random) -> list[TrainingPair]:
    """Shuffled, with the same share of each label throughout. A lopsided batch teaches only its majority."""
    placed = []
    for label in get_args(Label):
        alike = [pair for pair in pairs if pair[1].label == label]
        draw.shuffle(alike)
        placed += [((rank + 0.5) / len(alike), pair) for rank, pair in enumerate(alike)]
    return [pair for _, pair in sorted(placed, key=itemgetter(0))]


def _train_on(student: Any, template: ChatTemplate, rows: Sequence[WeightedTokens]) -> None:
    weights = [weight for weight in student.parameters() if weight.requires_grad]
    optimizer, steps = torch.optim.AdamW(weights, _LEARNING_RATE), math.ceil(len(rows) / _BATCH)
    schedule = get_linear_schedule_with_warmup(optimizer, steps // 10, steps)
    for batch in tqdm(batched(rows, _BATCH), "training", steps, unit="step", leave=False, disable=None):
        _add_gradients(student, template.start, batch)
        torch.nn.utils.clip_grad_norm_(weights, 1)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()


def weighted(pair: TrainingPair, template: ChatTemplate, recipe: Recipe) -> WeightedTokens:
    """A pair without a rationale trains only its label."""
    context, explanation = pair
    question = template.question(context)
    label, *reason = *template.explanation(*explanation), template.end
    if not explanation.because or (recipe.drop_unsound and not is_sound(explanation, context)):
        reason = []
    # The opening is learnt too, so that a chat server's reply begins with it unprompted.
    opening = len(template.opening)
    weights = [0.0] * (len(question) - opening) + [1] * opening + [recipe.label_weight] + [1] * len(reason)
    return [*question, label, *reason], weights


def _add_gradients(student: Any, start: TokenIds, batch: Sequence[WeightedTokens]) -> None:
    total = sum(sum(weights) for _, weights in batch)
    for pack in packs([tokens for tokens, _ in batch]):
        inputs = PackedSequence().extend({SHARED: start} | pack)
        weights = torch.tensor([0.0] * len(start) + [weight for row in pack for weight in batch[row][1]])
        training = weights.nonzero()[:, 0]
        logits = student(**inputs, logits_to_keep=training - 1, use_cache=False).logits[0]
        losses = torch.nn.functional.cross_entropy(logits, inputs["input_ids"][0, training], reduction="none")
        (losses @ weights[training] / total).backward()
