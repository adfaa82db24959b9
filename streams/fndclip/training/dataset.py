"""Files of labelled posts. They are read twice, so that wrong input is refused before any is encoded."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from streams.core.failures import BadRecord, Refusal, Report
from streams.core.post import LabelledPost, Limits
from streams.fndclip.training.examples import EncodedPost, ExampleMaker, load_batches
from streams.intake.format import NATIVE, InputFormat
from streams.intake.posts import read_posts
from streams.intake.rows import STANDARD_INPUT
from streams.text.language import main_languages


class DatasetSummary(NamedTuple):
    total: int
    languages: tuple[str, ...]


@dataclass(frozen=True)
class Dataset:
    paths: Sequence[Path]
    limits: Limits
    format: InputFormat = NATIVE
    read_private: bool = False

    def check(self, report: Report, least: int, what: str) -> DatasetSummary:
        """Reports each post that cannot be used, and counts the others."""
        if STANDARD_INPUT in self.paths:
            raise Refusal("training reads its posts twice, so it needs a file and not standard input")
        labels = Counter[bool]()

        def texts() -> Iterator[str]:
            for path in self.paths:
                for post in self._posts(path, report):
                    labels[post.label == "fake"] += 1
                    yield post.text

        languages = main_languages(texts())
        require_both_labels(labels, least, what)
        return DatasetSummary(labels.total(), languages)

    async def first_images(self, count: int) -> list[bytes]:
        images: dict[bytes, None] = {}
        for path in self.paths:
            illustrated = (post for post in self._posts(path) if post.images)
            async with aclosing(load_batches(illustrated, path.parent, self.limits)) as batches:
                async for batch in batches:
                    images |= dict.fromkeys(image for _, content, _ in batch for image in content.images)
                    if len(images) >= count:
                        return list(images)[:count]
        return list(images)

    async def examples(self, make: ExampleMaker, total: int | None = None) -> list[EncodedPost]:
        examples: list[EncodedPost] = []
        with tqdm(total=total, desc="encoding", unit="post", leave=False, disable=None) as progress:
            for path in self.paths:
                async for batch in load_batches(self._posts(path), path.parent, self.limits):
                    examples += make(batch)
                    progress.update(len(batch))
        return examples

    def _posts(self, path: Path, report: Report = lambda _: None) -> Iterator[LabelledPost]:
        for post in read_posts(path, LabelledPost, self.limits, self.format):
            if isinstance(post, BadRecord):
                report(post)
            elif post.op == "delete":
                continue
            elif post.visibility == "private" and not self.read_private:
                report(f"{path}: post {post.id} is private; set private_posts to train on it")
            elif post.label is None:
                report(f"{path}: post {post.id} has no label; give it `fake` or `real`")
            else:
                yield post


def require_both_labels(fake: Counter[bool], least: int, what: str) -> None:
    if min(fake[True], fake[False]) < least:
        problem = "only one class" if len(fake) == 1 else "too few posts"
        raise Refusal(
            f"{problem} for {what}: {fake[True]} fake and {fake[False]} real; it needs {least} of each"
        )
