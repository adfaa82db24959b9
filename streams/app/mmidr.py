"""Distilling, as the settings describe it."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from streams.app.evidence import open_evidence, open_web
from streams.app.posts import read_post_file
from streams.app.verifier import call_budget, open_chat
from streams.core.failures import Refusal, Report
from streams.core.post import Content, LabelledPost
from streams.intake.images import ImageLoader
from streams.mmidr.augment import Augmenter
from streams.mmidr.chat_model import load_tokenizer
from streams.mmidr.context import STUDENT_PROMPT
from streams.mmidr.distill import distill, hold_out
from streams.mmidr.examples import LabelledContext, make_examples
from streams.mmidr.rationales import ask_teacher
from streams.mmidr.recipe import Recipe
from streams.mmidr.student import StudentManifest
from streams.mmidr.teachers import EndpointTeacher, LocalTeacher, Teacher
from streams.mmidr.template import ChatTemplate
from streams.mmidr.training import TrainingPair
from streams.ragar.search import Search
from streams.settings import Settings
from streams.stages.screen import shrink


@dataclass(frozen=True)
class Distiller:
    """Works in the student's folder, `out`."""

    settings: Settings
    out: Path
    format: str | None
    report: Report

    def distill(self, posts: Path, valid: Path | None, recipe: Recipe) -> dict[str, object]:
        # A base that will not do is refused before the teacher is paid.
        ChatTemplate(load_tokenizer(recipe.base), STUDENT_PROMPT)
        with _alone_in(self.out):
            examples = asyncio.run(self.examples(posts))
            given = asyncio.run(self.examples(valid)) if valid else None
            training, held_out = hold_out(examples, given, recipe.seed)
            pairs, manifest = asyncio.run(self.pairs(training, recipe))
            return distill(pairs, held_out, manifest, self.out, self.settings.writer_threads)

    async def examples(self, path: Path) -> list[LabelledContext]:
        async with open_web(self.settings) as web:
            augment = Augmenter(Search(open_evidence(self.settings).current(), web), self._captioner)
            return await make_examples(self._labelled(path), augment, self.out)

    async def pairs(
        self, examples: list[LabelledContext], recipe: Recipe
    ) -> tuple[list[TrainingPair], StudentManifest]:
        """The teacher's lessons, and the manifest of a student that learns them."""
        settings = self.settings
        async with open_chat(settings) as chat:
            teacher: Teacher = (
                EndpointTeacher(chat)
                if chat
                else LocalTeacher(settings.teacher, settings.writer_threads, call_budget(settings))
            )
            pairs = await ask_teacher(examples, teacher, self.out)
        return pairs, StudentManifest(
            recipe=recipe, teacher=teacher.name, prompt=STUDENT_PROMPT, captioner=self._captioner
        )

    @property
    def _captioner(self) -> str | None:
        return self.settings.captioner if self.settings.captions else None

    async def _labelled(self, path: Path) -> AsyncIterator[tuple[LabelledPost, Content]]:
        """Each post with its content as an escalation carries it, which is how the student will meet it."""
        posts = list(read_post_file(path, LabelledPost, self.settings, self.format, self.report))
        deleted = {post.id for post in posts if post.op == "delete"}
        async with ImageLoader(self.settings, path.parent) as images:
            for post in {post.id: post for post in posts}.values():
                if post.id in deleted:
                    continue
                if post.visibility == "private":
                    self.report(f"{path}: post {post.id} is private, and a student could repeat it")
                elif not post.label:
                    self.report(f"{path}: post {post.id} has no label; give it `fake` or `real`")
                else:
                    content, skipped = await images.load(post)
                    for image in skipped:
                        self.report(f"{path}: post {post.id}: an image is left out: {image.reason}")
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
