"""Distilling, as the settings describe it."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, contextmanager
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
from streams.mmidr.distill import distill, hold_out
from streams.mmidr.dossier import STUDENT_PROMPT
from streams.mmidr.examples import Example, make_examples
from streams.mmidr.rationales import elicit
from streams.mmidr.recipe import Recipe
from streams.mmidr.student import Manifest
from streams.mmidr.teachers import EndpointTeacher, LocalTeacher, Teacher
from streams.mmidr.template import Template
from streams.mmidr.training import Lesson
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

    def distill(self, posts: Path, valid: Path | None, recipe: Recipe) -> dict[str, object]:
        # A base that will not do is refused before the teacher is paid.
        Template(load_tokenizer(recipe.base), STUDENT_PROMPT)
        with _alone_in(self.out):
            examples = asyncio.run(self.examples(posts))
            given = asyncio.run(self.examples(valid)) if valid else None
            taught, held_out = hold_out(examples, given, recipe.seed)
            lessons, manifest = asyncio.run(self.lessons(taught, recipe))
            return distill(lessons, held_out, manifest, self.out, self.settings.writer_threads)

    async def examples(self, path: Path) -> list[Example]:
        async with open_web(self.settings) as web:
            augment = Augmenter(Search(open_library(self.settings).current(), web), self._captioner)
            return await make_examples(self._labelled(path), augment, self.out)

    async def lessons(self, examples: list[Example], recipe: Recipe) -> tuple[list[Lesson], Manifest]:
        """The teacher's lessons, and the manifest of a student that learns them."""
        settings = self.settings
        async with open_chat(settings) as chat:
            teacher: Teacher = (
                EndpointTeacher(chat)
                if chat
                else LocalTeacher(settings.teacher, settings.writer_threads, call_budget(settings))
            )
            lessons = await elicit(examples, teacher, self.out)
        return lessons, Manifest(
            recipe=recipe, teacher=teacher.name, prompt=STUDENT_PROMPT, captioner=self._captioner
        )

    @property
    def _captioner(self) -> str | None:
        return self.settings.captioner if self.settings.captions else None

    async def _labelled(self, path: Path) -> AsyncIterator[tuple[LabelledPost, Content]]:
        """Each post with its content as an escalation carries it, which is how the student will meet it."""
        posts = list(posts_in(path, LabelledPost, self.settings, self.format, self.problems))
        deleted = {post.id for post in posts if post.op == "delete"}
        async with ImageLoader(self.settings, path.parent) as images:
            for post in {post.id: post for post in posts}.values():
                if post.id in deleted:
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
