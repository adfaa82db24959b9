"""The public sets that the screen is measured on. docs/measurements.md says where they come from."""

from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from streams.core.post import Content, LabelledPost, Limits
from streams.fndclip.training.fit import nearest_other
from streams.intake.posts import read_posts
from streams.text.language import is_foreign

SETS = ("fakeddit", "mediaeval2016")


def read(path: Path) -> tuple[list[Content], np.ndarray]:
    """The posts' contents, and which are fake."""
    posts = list(read_posts(path, LabelledPost, Limits()))
    contents = [
        Content(text=post.text, images=tuple((path.parent / image).read_bytes() for image in post.images))
        for post in posts
    ]
    return contents, np.array([post.label == "fake" for post in posts])


def distinct_posts(data: Path, count: int) -> list[Content]:
    """No two share an image or a text, and none is unscored, so nothing is skipped or remembered."""
    contents, _ = read(data / "fakeddit/train.jsonl")
    by_text = {content.text: content for content in {c.images: c for c in contents}.values()}
    posts = [content for content in by_text.values() if not is_foreign(content.text, ["en"])]
    assert len(posts) >= count, f"the data has only {len(posts)} distinct posts"
    return posts[:count]


def most_similar_other(clip_vectors: np.ndarray) -> list[int]:
    """The swapped-photo check gives each real post the most similar image of another real post."""
    _, same_image = np.unique(clip_vectors, axis=0, return_inverse=True)
    unit = torch.nn.functional.normalize(torch.from_numpy(clip_vectors))
    return nearest_other(unit, torch.from_numpy(same_image)).tolist()


def swapped_auc(true_risks, swapped_risks) -> float:
    return roc_auc_score([0] * len(true_risks) + [1] * len(swapped_risks), [*true_risks, *swapped_risks])
