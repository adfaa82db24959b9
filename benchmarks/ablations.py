"""What each part of the network is worth: AUC on every post of a split, the mean of three seeds.

python -m benchmarks.ablations DATA
"""

import asyncio
import json
import math
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

from benchmarks.datasets import SETS, most_similar_other, swapped_auc
from streams.core.post import Limits
from streams.fndclip.bundle import STARTER, read_bundle
from streams.fndclip.training.dataset import Dataset
from streams.fndclip.training.examples import MAX_COPIES, EncodedPost, ExampleMaker
from streams.fndclip.training.fit import fit_head, risks
from streams.fndclip.training.split import without_overlap
from streams.fndclip.training.train import cached_featurizer
from streams.text.normalize import fndclip_text

PAPER = {"linear_path": False, "mismatch_path": False}
# Each is a change to the architecture, and the encoders whose features become zeros.
VARIANTS = {
    "text only": (PAPER, {"resnet", "clip_image"}),
    "image only": (PAPER, {"bert", "clip_text"}),
    "CLIP only": (PAPER, {"bert", "resnet"}),
    "without the fusion adjustment": (PAPER | {"fusion_adjustment": False}, set()),
    "without modality attention": (PAPER | {"modality_attention": False}, set()),
    "the paper's network": (PAPER, set()),
    "the paper's network and the linear path": ({"mismatch_path": False}, set()),
    "ours: both paths": ({}, set()),
}


def blinded(examples: list[EncodedPost], hidden: set[str], clip: int) -> list[EncodedPost]:
    def hide(rows, own, clips):
        return [np.r_[row[:-clip] * (own not in hidden), row[-clip:] * (clips not in hidden)] for row in rows]

    return [
        replace(
            example,
            features=replace(
                example.features,
                passages=hide(example.features.passages, "bert", "clip_text"),
                images=hide(example.features.images, "resnet", "clip_image"),
            ),
        )
        for example in examples
    ]


def tf_idf(data: Path) -> list[float]:
    def texts(*files):
        posts = [json.loads(line) for file in files for line in (data / file).read_bytes().splitlines()]
        return [fndclip_text(post["text"]) for post in posts], [post["label"] == "fake" for post in posts]

    model = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LogisticRegression())
    model.fit(*texts(*(f"{name}/train.jsonl" for name in SETS)))
    tests = [texts(f"{name}/test.jsonl") for name in SETS]
    # It never sees the photo, so a swap changes nothing.
    real = model.decision_function([words for words, fake in zip(*tests[0], strict=True) if not fake])
    return [
        *(roc_auc_score(fake, model.decision_function(words)) for words, fake in tests),
        swapped_auc(real, real),
    ]


def main(data: Path) -> None:
    starter = read_bundle(STARTER).manifest
    featurize, clip = cached_featurizer(starter.encoding, "int8"), starter.architecture.clip_width

    def examples(*files: str, max_copies: float = MAX_COPIES) -> list[EncodedPost]:
        posts = Dataset([data / file for file in files], Limits())
        return asyncio.run(posts.examples(ExampleMaker(featurize, print, max_copies)))

    train, valid = without_overlap(
        examples("mediaeval2016/train.jsonl", "fakeddit/train.jsonl"), examples("fakeddit/valid.jsonl")
    )
    tests = [examples(f"{name}/test.jsonl", max_copies=math.inf) for name in SETS]
    real = [example for example in tests[0] if not example.fake]
    others = most_similar_other(np.stack([example.features.images[0][-clip:] for example in real]))
    swapped = [
        replace(example, features=replace(example.features, images=real[other].features.images))
        for example, other in zip(real, others, strict=True)
    ]

    def scores(changes: dict[str, bool], hidden: set[str], seed: int) -> list[float]:
        def seen(examples):
            return blinded(examples, hidden, clip)

        head = fit_head(seen(train), seen(valid), starter.architecture.model_copy(update=changes), seed)
        aucs = [roc_auc_score([example.fake for example in test], risks(head, seen(test))) for test in tests]
        return [*aucs, swapped_auc(risks(head, seen(real)), risks(head, seen(swapped)))]

    def show(name: str, values) -> None:
        print(f"| {name} | {' | '.join(f'{value:.3f}' for value in values)} |", flush=True)

    print(f"| model | {' | '.join(SETS)} | swapped photos |\n| --- | --- | --- | --- |")
    show("TF-IDF and logistic regression", tf_idf(data))
    for name, variant in VARIANTS.items():
        show(name, np.mean([scores(*variant, seed) for seed in range(3)], axis=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
