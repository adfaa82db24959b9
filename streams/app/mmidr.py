"""Builds and runs a distillation."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from streams.app.evidence import open_evidence, open_web
from streams.app.lock import lock_or_refuse
from streams.app.posts import read_post_file
from streams.app.verifier import active_captioner, call_budget, open_chat
from streams.core.failures import Report
from streams.core.post import Content, LabelledPost
from streams.intake.images import ImageLoader
from streams.mmidr.augment import Augmenter
from streams.mmidr.chat_model import load_tokenizer
from streams.mmidr.context import STUDENT_PROMPT
from streams.mmidr.distill import distill, hold_out
from streams.mmidr.examples import Example, make_examples
from streams.mmidr.rationales import ask_teacher
from streams.mmidr.student import StudentManifest
from streams.mmidr.teachers import EndpointTeacher, LocalTeacher, Teacher
from streams.mmidr.template import ChatTemplate
from streams.mmidr.training import Recipe, TrainingPair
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
        # Refuses an unsuitable base before any call to the teacher.
        ChatTemplate(load_tokenizer(recipe.base), STUDENT_PROMPT)
        taken = f"another `distill` is writing to {self.out}"
        with lock_or_refuse(self.out / ".lock", taken, f"cannot write to {self.out}"):
            examples = asyncio.run(self.examples(posts))
            given = asyncio.run(self.examples(valid)) if valid else None
            training, held_out = hold_out(examples, given, recipe.seed)
            pairs, manifest = asyncio.run(self.pairs(training, recipe))
            return distill(pairs, held_out, manifest, self.out, self.settings.writer_threads)

    async def examples(self, path: Path) -> list[Example]:
        async with open_web(self.settings) as web:
            search = Search(open_evidence(self.settings).current(), web)
            augment = Augmenter(search, active_captioner(self.settings))
            return await make_examples(self._labelled(path), augment, self.out)

    async def pairs(
        self, examples: list[Example], recipe: Recipe
    ) -> tuple[list[TrainingPair], StudentManifest]:
        settings = self.settings
        async with open_chat(settings, call_budget(settings)) as chat:
            teacher: Teacher = (
                EndpointTeacher(chat)
                if chat
                else LocalTeacher(settings.teacher, settings.writer_threads, call_budget(settings))
            )
            pairs = await ask_teacher(examples, teacher, self.out)
        return pairs, StudentManifest(
            recipe=recipe, teacher=teacher.name, prompt=STUDENT_PROMPT, captioner=active_captioner(settings)
        )

    async def _labelled(self, path: Path) -> AsyncIterator[tuple[LabelledPost, Content]]:
        """Images are scaled as in an escalation, which is what the student reads in service."""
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
