"""Serving whichever bundle is published, and publishing one."""

import shutil
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import structlog

from streams.core.concurrency import run_in
from streams.core.failures import BadRecord, Refusal
from streams.core.post import Content
from streams.core.score import Score
from streams.fndclip.bundle import CARD, MANIFEST, STARTER, WEIGHTS, Bundle, read_bundle
from streams.fndclip.crashes import CrashGuard
from streams.fndclip.engines.interface import EngineName
from streams.fndclip.gpu import check_gpu
from streams.fndclip.scorer import Scorer
from streams.intake.decoding import probe_jpeg
from streams.version_store import VersionStore

log = structlog.get_logger()


class PublishedModel:
    """Switches to a newly published bundle between batches. One that does not load is tried again."""

    def __init__(self, versions: VersionStore, engine: EngineName, retry_seconds: float = 30) -> None:
        self._versions, self._engine, self._retry_seconds = versions, engine, retry_seconds
        self._folder = published_folder(versions)
        self._scorer = tested_scorer(read_published(self._folder), engine)
        self._retry_at: dict[Path, float] = {}

    def score(self, contents: Sequence[Content]) -> list[Score | BadRecord]:
        folder = published_folder(self._versions)
        if folder != self._folder and time.monotonic() >= self._retry_at.get(folder, 0):
            self._switch_to(folder)
        return self._scorer.score(contents)

    def _switch_to(self, folder: Path) -> None:
        began = time.monotonic()
        try:
            self._folder, self._scorer = folder, tested_scorer(read_published(folder), self._engine)
        except Refusal as refusal:
            now = time.monotonic()
            # No post is scored during a try, so a slow one is repeated less often.
            self._retry_at = {folder: now + self._retry_seconds * max(now - began, 1)}
            log.error("the published model does not load here; the old one still serves", cause=str(refusal))
        else:
            log.info("serving a new model", model=self._scorer.bundle.version)


class InProcessModel:
    """Runs a model in this process, a batch at a time, in place of Triton."""

    def __init__(self, model: Scorer | PublishedModel | CrashGuard) -> None:
        self._model, self._thread = model, ThreadPoolExecutor(1)

    async def __call__(self, contents: Sequence[Content]) -> list[Score | BadRecord]:
        return await run_in(self._thread, self._model.score, contents)


def with_crash_guard(model: PublishedModel, home: Path) -> PublishedModel | CrashGuard:
    """For a process that is restarted when it dies."""
    try:
        return CrashGuard(model.score, home / "crashes-1")
    except OSError as error:
        log.error("cannot keep notes, so a post that crashes the model will not be found", cause=str(error))
        return model


def published_folder(versions: VersionStore) -> Path:
    return versions.current() or STARTER


def read_published(folder: Path) -> Bundle:
    """A published bundle's folder is named by its content, which shows any damage."""
    try:
        bundle = read_bundle(folder)
        if folder != STARTER and bundle.version != folder.name:
            raise Refusal(f"the files in {folder} have changed")
    except Refusal as refusal:
        raise Refusal(f"the published model is damaged, so publish it again: {refusal}") from None
    return bundle


def publish(folder: Path, versions: VersionStore, engine: EngineName) -> Bundle:
    """Publishes only once the stored copy has built its engine and scored a post."""
    version = read_bundle(folder).version
    with versions.draft() as draft:
        for name in (MANIFEST, WEIGHTS, CARD):
            shutil.copyfile(folder / name, draft / name)
        bundle = read_bundle(draft)
        if bundle.version != version:
            raise Refusal(f"{folder} changed while it was being published")
        tested_scorer(bundle, engine)
        versions.publish(draft, version)
    return bundle


def tested_scorer(bundle: Bundle, engine: EngineName) -> Scorer:
    check_gpu(engine)
    try:
        scorer = Scorer(bundle, engine)
        (score,) = scorer.score([Content(text="ok", images=(probe_jpeg(),))])
    except Refusal:
        raise
    except Exception as error:  # A damaged bundle can fail in any library that reads a part of it.
        cause = f"{type(error).__name__}: {str(error).strip()[:300]}"
        raise Refusal(f"the model {bundle.version} does not work: {cause}") from error
    if isinstance(score, BadRecord):
        raise Refusal(f"the model {bundle.version} does not work: {score}")
    return scorer
