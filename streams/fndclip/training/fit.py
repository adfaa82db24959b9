"""Fits the head to frozen features: the paper's network, then the two direct paths, then the calibration."""

import copy
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from streams.fndclip.bundle import Architecture
from streams.fndclip.head import Head
from streams.fndclip.training.examples import EncodedPost
from streams.fndclip.training.split import stories

_BATCH, _LEARNING_RATE, _MAX_EPOCHS, _PATIENCE = 64, 3e-4, 40, 3
# Smaller falls in the validation loss are noise, and the epochs that buy them cost accuracy on new events.
_LEAST_GAIN = 0.05
# So that it can judge a post without text or without an image, and does not just learn the photos by heart.
_DROP_MODALITY, _DROP_RESNET = 0.1, 0.7
# A regularised linear model carries over to new events better than the network does.
_LINEAR_C, _LINEAR_WEIGHT, _LEAST_AUC_GAIN = (1, 4, 16, 64), 2.0, 0.005
# The odds that a photo is from another story, before looking at it.
_MISMATCH_ODDS = 0.25
_MAX_SWAPS, _MIN_SWAPS = 4000, 20


@dataclass(frozen=True)
class Pairs:
    """Each passage of each post, with each of its images."""

    text: Tensor
    image: Tensor
    post: Tensor
    fake: Tensor
    copies: Tensor
    """How many posts have this post's most repeated image or text."""

    @classmethod
    def of(cls, examples: Sequence[EncodedPost], architecture: Architecture) -> "Pairs":
        counts = Counter(part for example in examples for part in example.parts)
        rows = [
            (text, image, index, example.fake, max((counts[part] for part in example.parts), default=1))
            for index, example in enumerate(examples)
            for text, image in zip(*example.features.pairs(architecture), strict=True)
        ]
        return cls(*(torch.from_numpy(np.stack(column)) for column in zip(*rows, strict=True)))

    def riskiest(self, values: Tensor) -> Tensor:
        """For each post, the greatest value among its pairs."""
        lowest = torch.full([int(self.post.max()) + 1], -torch.inf)
        return lowest.scatter_reduce(0, self.post, values.flatten(), "amax")

    def weights(self) -> Tensor:
        """A post counts once whatever its pairs, and less if it has copies. The classes count the same."""
        weights = 1 / self.post.bincount()[self.post] / self.copies.sqrt()
        return weights * weights.sum() / 2 / self.fake.long().bincount(weights)[self.fake.long()]


# Steps this small gain little from more threads, and with one the weights do not depend on the cores.
@threadpool_limits.wrap(limits=1)  # type: ignore[untyped-decorator]
def fit_head(
    train: Sequence[EncodedPost], valid: Sequence[EncodedPost], architecture: Architecture, seed: int
) -> Head:
    torch.manual_seed(seed)
    head = Head(architecture)
    pairs, held_out = Pairs.of(train, architecture), Pairs.of(valid, architecture)
    _fit_standardisation(head, pairs)
    _fit_content(head, pairs, held_out)
    with torch.no_grad():
        _fit_linear(head, pairs, held_out)
        _fit_mismatch(head, pairs, train)
        _fit_calibration(head, held_out, [example.fake for example in valid])
    return head


@torch.no_grad()
def risks(head: Head, examples: Sequence[EncodedPost]) -> list[float]:
    pairs = Pairs.of(examples, head.architecture)
    return pairs.riskiest(head(pairs.text, pairs.image)[0]).tolist()


def nearest_other(images: Tensor, story: Tensor) -> Tensor:
    """For each unit vector, the index of the most similar one in another story."""
    return (images @ images.T).masked_fill(story[:, None] == story[None, :], -2).argmax(1)


def _fit_standardisation(head: Head, pairs: Pairs) -> None:
    similarity = head.similarity(pairs.text, pairs.image)
    paired = similarity[similarity != 0]
    mean, spread = (float(paired.mean()), max(float(paired.std()), 0.01)) if len(paired) > 1 else (0.0, 1.0)
    _set(head.standardise, 1 / spread, -mean / spread)


def _fit_content(head: Head, pairs: Pairs, held_out: Pairs) -> None:
    """Stops when the validation loss has not fallen for a few epochs, and keeps the best."""

    def loss(text: Tensor, image: Tensor, fake: Tensor, weights: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(
            head.content(text, image)[0][:, 0], fake.float(), weights
        )

    optimiser = torch.optim.Adam(head.parameters(), _LEARNING_RATE, fused=True)
    weights, best_loss, best_epoch, best = pairs.weights(), math.inf, 0, head.state_dict()
    for epoch in tqdm(range(_MAX_EPOCHS), desc="training", unit="epoch", leave=False, disable=None):
        head.train()
        # Batches of nearly equal size: batch norm cannot take a last one of a single pair.
        for batch in torch.randperm(len(weights)).tensor_split(math.ceil(len(weights) / _BATCH)):
            text, image = _drop_some(pairs.text[batch], pairs.image[batch], head.architecture)
            optimiser.zero_grad()
            torch.autograd.backward(loss(text, image, pairs.fake[batch], weights[batch]))
            optimiser.step()
        head.eval()
        with torch.no_grad():
            held_out_loss = float(loss(held_out.text, held_out.image, held_out.fake, held_out.weights()))
        if held_out_loss < (1 - _LEAST_GAIN) * best_loss:
            best_loss, best_epoch, best = held_out_loss, epoch, copy.deepcopy(head.state_dict())
        elif epoch - best_epoch >= _PATIENCE:
            break
    head.load_state_dict(best)


def _drop_some(text: Tensor, image: Tensor, architecture: Architecture) -> tuple[Tensor, Tensor]:
    paired, draw = text.any(1) & image.any(1), torch.rand(len(text))
    text[paired & (draw < _DROP_MODALITY)] = 0
    image[paired & (draw > 1 - _DROP_MODALITY)] = 0
    image[torch.rand(len(text)) < _DROP_RESNET, : architecture.resnet_width] = 0
    return text, image


def _fit_linear(head: Head, pairs: Pairs, held_out: Pairs) -> None:
    """Loosens the regularisation for as long as that plainly helps on the validation posts."""
    features, unseen = head.joined(pairs.text, pairs.image), head.joined(held_out.text, held_out.image)
    model, best = LogisticRegression(max_iter=500, warm_start=True), -math.inf
    for looseness in _LINEAR_C:
        model.set_params(C=looseness).fit(features, pairs.fake, pairs.weights())
        auc = roc_auc_score(held_out.fake, model.decision_function(unseen))
        if auc < best + _LEAST_AUC_GAIN:
            break
        best = auc
        _set(head.linear, _LINEAR_WEIGHT * model.coef_, _LINEAR_WEIGHT * model.intercept_)


def _fit_mismatch(head: Head, pairs: Pairs, train: Sequence[EncodedPost]) -> None:
    """Learns what a wrong photo looks like: each real post gets the most similar photo of another story."""
    story = torch.empty(len(train), dtype=torch.long)
    for number, members in enumerate(stories(train)):
        story[members] = number
    real = torch.nonzero(~pairs.fake & pairs.text.any(1) & pairs.image.any(1))[:, 0]
    real = real[torch.randperm(len(real))[:_MAX_SWAPS]]
    _set(head.mismatch, 0.0, -50.0)
    if len(story[pairs.post[real]].unique()) < _MIN_SWAPS:
        return
    text, image = pairs.text[real], pairs.image[real]
    swapped = image[nearest_other(head.split(image)[1], story[pairs.post[real]])]
    similarity = torch.cat([head.similarity(text, image), head.similarity(text, swapped)])
    is_swapped = np.repeat([False, True], len(real))
    # Where CLIP cannot read the posts' language, similarity says nothing and the path stays shut.
    if roc_auc_score(is_swapped, -similarity) > 0.6:
        fitted = LogisticRegression(C=1e4).fit(similarity, is_swapped)
        _set(head.mismatch, fitted.coef_, fitted.intercept_ + math.log(_MISMATCH_ODDS))


def _fit_calibration(head: Head, held_out: Pairs, fake: list[bool]) -> None:
    """Platt scaling, which also restores the classes' true shares. It never turns the ranking round."""
    logits = held_out.riskiest(head.logit(held_out.text, held_out.image)[0])
    fitted = LogisticRegression().fit(logits[:, None], fake)
    _set(head.calibrate, max(fitted.coef_.item(), 0.01), fitted.intercept_)


def _set(layer: nn.Linear, weight: ArrayLike, bias: ArrayLike) -> None:
    layer.requires_grad_(False)
    layer.weight.copy_(torch.as_tensor(weight))
    layer.bias.copy_(torch.as_tensor(bias))
