"""Reads labelled posts into features. Only the features stay in memory, never the images."""

from collections import Counter
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

from streams.core.events import SkippedImage
from streams.core.fields import digest
from streams.core.post import Content, LabelledPost, Limits
from streams.fndclip.features import Featurizer, PostFeatures
from streams.intake.images import ImageLoader
from streams.text.normalize import fndclip_text

# One viral photo in a thousand posts would teach the model that photo and little else.
MAX_COPIES = 12
_BATCH = 64

LoadedPost = tuple[LabelledPost, Content, tuple[SkippedImage, ...]]


@dataclass(frozen=True)
class EncodedPost:
    features: PostFeatures
    fake: bool
    group: str | None
    parts: frozenset[str]
    """A hash of its text and of each image."""


async def load_batches(
    posts: Iterable[LabelledPost], folder: Path, limits: Limits
) -> AsyncGenerator[list[LoadedPost], None]:
    async with ImageLoader(limits, folder) as loader:
        for batch in batched(posts, _BATCH):
            yield [(post, *loaded) for post, loaded in zip(batch, await loader.load_all(batch), strict=True)]


class ExampleMaker:
    """Leaves out the copies of an image or a text past the first `max_copies`."""

    def __init__(
        self, featurize: Featurizer, warn: Callable[[str], None], max_copies: float = MAX_COPIES
    ) -> None:
        self._featurize, self._warn, self._max_copies = featurize, warn, max_copies
        self._copies: Counter[str] = Counter()

    def __call__(self, batch: list[LoadedPost]) -> Iterator[EncodedPost]:
        kept = [(loaded, parts) for loaded in batch if self._admit(parts := content_hashes(loaded[1]))]
        encoded = self._featurize([content for (_, content, _), _ in kept])
        for ((post, _, not_loaded), parts), features in zip(kept, encoded, strict=True):
            for image in (*not_loaded, *features.skipped_images):
                self._warn(f"post {post.id}: an image is left out: {image.reason}")
            if features.is_readable:
                yield EncodedPost(features, post.label == "fake", post.group, parts)

    def _admit(self, parts: frozenset[str]) -> bool:
        if any(self._copies[part] >= self._max_copies for part in parts):
            return False
        self._copies.update(parts)
        return True


def content_hashes(content: Content) -> frozenset[str]:
    words = "".join(filter(str.isalnum, fndclip_text(content.text).casefold()))
    return frozenset([*map(digest, content.images), *([digest(words)] if words else [])])
