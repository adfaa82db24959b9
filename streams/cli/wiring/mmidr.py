"""Distilling, as the settings describe it."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from streams.cli.output import Problems
from streams.cli.wiring.evidence import open_library, open_web
from streams.cli.wiring.posts import posts_in
from streams.cli.wiring.verifier import call_budget, open_chat
from streams.core.failures import Refusal
from streams.core.post import Content, LabelledPost
from streams.intake.images import ImageLoader
from streams.mmidr.augment import Augmenter
from streams.mmidr.distill import Distillation
from streams.mmidr.examples import Example, make_examples
from streams.mmidr.recipe import Recipe
from streams.mmidr.teachers import EndpointTeacher, LocalTeacher, Teacher
from streams.mmidr.writer import load_tokenizer
from streams.ragar.search import Search
from streams.settings import Settings
from streams.stages.screen import shrink


@dataclass(frozen=True)
class Workshop:
    """Works in the student's folder, `out`."""

    settings: Settings
    out: Path
    format: str | None
    problems: Problems

    async def distill(self, posts: Path, valid: Path | None, recipe: Recipe) -> dict[str, object]:
        load_tokenizer(recipe.base)  # A wrong name is refused before the teacher is paid.
        with _alone_in(self.out):
            taught, held_out = await self.examples(posts), await self.examples(valid) if valid else None
            async with self.teacher() as teacher:
                threads = self.settings.writer_threads
                return await Distillation(teacher, recipe, self._captioner, threads).run(
                    taught, held_out, self.out
                )

    async def examples(self, path: Path) -> list[Example]:
        async with open_web(self.settings) as web:
            augment = Augmenter(Search(open_library(self.settings).current(), web), self._captioner)
            return await make_examples(self._labelled(path), augment, self.out)

    @asynccontextmanager
    async def teacher(self) -> AsyncIterator[Teacher]:
        settings = self.settings
        async with open_chat(settings) as chat:
            local = LocalTeacher(settings.teacher, settings.writer_threads, call_budget(settings))
            yield EndpointTeacher(chat) if chat else local

    @property
    def _captioner(self) -> str | None:
        return self.settings.captioner if self.settings.captions else None

    async def _labelled(self, path: Path) -> AsyncIterator[tuple[LabelledPost, Content]]:
        """Each post with its content as an escalation would carry it, which is how the student will meet it."""
        async with ImageLoader(self.settings, path.parent) as images:
            for post in posts_in(path, LabelledPost, self.settings, self.format, self.problems):
                if post.op == "delete":
                    continue
                if post.visibility == "private":
                    self.problems.add(f"{path}: post {post.id} is private, and a student could repeat it")
                elif not post.label:
                    self.problems.add(f"{path}: post {post.id} has no label; give it `fake` or `real`")
                else:
                    content, skipped = await images.load(post)
                    for image in skipped:
                        self.problems.add(f"{path}: post {post.id}: an image is left out: {image.reason}")
                    yield post, await asyncio.to_thread(shrink, content)


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Two runs in one folder would both pay the teacher."""
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / ".lock", timeout=0))
        except Timeout:
            raise Refusal(f"another `distill` is writing to {folder}") from None
        except OSError as error:
            raise Refusal(f"cannot write to {folder}: {error.strerror}") from None
        yield
