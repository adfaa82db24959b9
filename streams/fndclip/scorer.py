"""Scores posts with one bundle. Triton and `factstream label` both run this."""

from collections.abc import Sequence

import numpy as np
import structlog
from cachetools import LRUCache

from streams.core.events import ModalityWeights
from streams.core.failures import BadRecord
from streams.core.post import Content
from streams.core.score import Score
from streams.fndclip.bundle import Bundle
from streams.fndclip.engines.factory import open_encoders, open_head
from streams.fndclip.engines.interface import EngineName, Features
from streams.fndclip.features import FeatureCache, Featurizer, PostFeatures
from streams.intake.decoding import probe_content
from streams.text.language import is_foreign

# Real traffic repeats its images and texts. This many take about 40 MB.
_REMEMBERED = 4096

log = structlog.get_logger()


class Scorer:
    """For one caller at a time: a call already uses every core."""

    def __init__(self, bundle: Bundle, engine: EngineName, cache: FeatureCache | None = None) -> None:
        self.bundle = bundle
        encoders, self._head = open_encoders(engine, bundle.manifest.encoding), open_head(engine, bundle)
        cache = LRUCache(_REMEMBERED) if cache is None else cache
        self._featurize = Featurizer(bundle.manifest.encoding, encoders, cache)

    def score(self, contents: Sequence[Content]) -> list[Score | BadRecord]:
        """A post that breaks the model fails alone. If a probe fails too, it raises."""
        try:
            return list(self._score(contents))
        except Exception as error:
            if len(contents) > 1:
                return [score for content in contents for score in self.score([content])]
            self._score([probe_content(bool(contents[0].images))])
            log.exception("the model failed on one post")
            return [BadRecord("model_failed", f"the model failed on this post: {type(error).__name__}")]

    def _score(self, contents: Sequence[Content]) -> list[Score]:
        manifest = self.bundle.manifest
        foreign = [is_foreign(content.text, manifest.languages) for content in contents]
        posts = self._featurize([c for c, skip in zip(contents, foreign, strict=True) if not skip])
        rows = [post.pairs(manifest.architecture) for post in posts if post.is_readable]
        outputs = iter(self._head(rows) if rows else ())
        found = (_riskiest(post, *next(outputs)) if post.is_readable else _unreadable(post) for post in posts)
        blank = Score(model=self.bundle.version, threshold=manifest.threshold)
        return [
            blank.model_copy(update={"unscored": "language"} if skip else next(found)) for skip in foreign
        ]


def _riskiest(
    post: PostFeatures, risks: Features, similarities: Features, weights: Features
) -> dict[str, object]:
    """The post gets the score of its riskiest pair of a passage and an image."""
    if not np.isfinite(risks).all():
        raise FloatingPointError("a risk is not a number")
    top = risks.argmax()
    text, image, fused = map(_rounded, weights[top])
    return {
        "risk": _rounded(risks[top]),
        "similarity": _rounded(similarities[top]) if post.passages and post.images else None,
        "weights": ModalityWeights(text=text, image=image, fused=fused),
        "skipped_images": post.skipped_images,
    }


def _unreadable(post: PostFeatures) -> dict[str, object]:
    return {"unscored": "unreadable", "skipped_images": post.skipped_images}


def _rounded(value: np.float32) -> float:
    return round(float(value), 5)
