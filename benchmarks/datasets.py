"""The public sets that the screen is measured on. docs/measurements.md says where they come from."""

from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from streams.core.post import Content, LabelledPost, Limits
from streams.fndclip.training.fit import nearest_other
from streams.intake.posts import read_posts

SETS = ("fakeddit", "mediaeval2016")


def read(path: Path) -> tuple[list[Content], np.ndarray]:
    """The posts' contents, and which are fake."""
    posts = list(read_posts(path, LabelledPost, Limits()))
    contents = [
        Content(text=post.text, images=tuple((path.parent / image).read_bytes() for image in post.images))
        for post in posts
    ]
    return contents, np.array([post.label == "fake" for post in posts])


def most_similar_other(clip_vectors: np.ndarray) -> list[int]:
    """The swapped-photo check gives each real post the most similar image of another real post."""
    _, same_image = np.unique(clip_vectors, axis=0, return_inverse=True)
    unit = torch.nn.functional.normalize(torch.from_numpy(clip_vectors))
    return nearest_other(unit, torch.from_numpy(same_image)).tolist()


def swapped_auc(true_risks, swapped_risks) -> float:
    return roc_auc_score([0] * len(true_risks) + [1] * len(swapped_risks), [*true_risks, *swapped_risks])
