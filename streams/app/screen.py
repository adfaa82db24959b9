"""Builds the screen and its model."""

import itertools
import os
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from tqdm import tqdm

from streams.app.evidence import open_evidence
from streams.core.batches import in_batches
from streams.core.events import LabelEvent
from streams.core.failures import BadRecord, Refusal, Report
from streams.core.post import IncomingPost
from streams.fndclip.bundle import CARD, MANIFEST, STARTER, Bundle, read_bundle
from streams.fndclip.serving import (
    InProcessModel,
    PublishedModel,
    published_folder,
    tested_scorer,
    with_crash_guard,
)
from streams.intake.images import ImageLoader
from streams.intake.posts import AnyPost
from streams.settings import Settings
from streams.stages.screen import Screen, ScreenModel
from streams.stages.stage import Output
from streams.version_store import VersionStore


def model_store(settings: Settings) -> VersionStore:
    return VersionStore(settings.home / "models")


def chosen_bundle(settings: Settings, folder: Path | None) -> Bundle:
    """The bundle in `folder`, or else the published one, or else the starter."""
    return read_bundle(bundle_folder(folder) if folder else published_folder(model_store(settings)))


def bundle_folder(folder: Path) -> Path:
    return STARTER if folder == Path("starter") and not folder.exists() else folder


def published_model(settings: Settings) -> PublishedModel:
    return PublishedModel(model_store(settings), settings.engine)


@asynccontextmanager
async def open_screen(settings: Settings) -> AsyncIterator[Screen]:
    """The screen of a worker. It reads no image from a path."""
    async with ImageLoader(settings) as images, _served_model(settings) as model:
        yield Screen(images, model, open_evidence(settings), settings.private_posts)


async def screen_in_process(
    settings: Settings, bundle: Bundle, posts: Iterable[AnyPost], folder: Path, report: Report
) -> AsyncIterator[tuple[AnyPost, Sequence[Output]]]:
    """`folder` holds the file of posts."""
    batches = in_batches(posts, settings.screen_batch_size)
    # A file that cannot be read is refused before the model is loaded.
    if not (first := next(batches, None)):
        return
    async with ImageLoader(settings, folder) as images:
        model = InProcessModel(tested_scorer(bundle, settings.engine))
        screen = Screen(images, model, open_evidence(settings), settings.private_posts)
        for batch in itertools.chain([first], batches):
            outcomes = await screen([IncomingPost(post) for post in batch])
            for post, outcome in zip(batch, outcomes, strict=True):
                if isinstance(outcome, BadRecord):
                    report(f"post {post.id}: {outcome}")
                else:
                    yield post, outcome


async def screen_events(
    settings: Settings, bundle: Bundle, posts: Iterable[AnyPost], folder: Path, report: Report
) -> AsyncIterator[tuple[AnyPost, LabelEvent]]:
    """Each post with its `screen` event, behind a progress bar."""
    with tqdm(posts, desc="screening", unit="post", leave=False, disable=None) as counted:
        async for post, (event, *_) in screen_in_process(settings, bundle, counted, folder, report):
            assert isinstance(event, LabelEvent)
            yield post, event


def check_writable(settings: Settings, folder: Path) -> None:
    """Refuses a wrong folder before training starts."""
    if folder.resolve().is_relative_to(model_store(settings).folder.resolve()):
        raise Refusal(f"{folder} is published, and a published model never changes; write to another folder")
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise Refusal(f"cannot write to {folder}: {nearest} is not a folder that can be written to")
    if (folder / CARD).exists() and not (folder / MANIFEST).exists():
        raise Refusal(f"{folder} holds something other than a model bundle; write to another folder")


@asynccontextmanager
async def _served_model(settings: Settings) -> AsyncIterator[ScreenModel]:
    if settings.serve_model == "worker":
        yield InProcessModel(with_crash_guard(published_model(settings), settings.home))
        return
    from streams.app.triton import open_triton

    async with open_triton(settings) as model:
        yield model
