"""Builds the screen."""

import itertools
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from itertools import batched
from pathlib import Path

from tqdm import tqdm

from streams.app.evidence import following_changes, open_evidence
from streams.app.models import published_model
from streams.core.concurrency import cores
from streams.core.events import LabelEvent
from streams.core.failures import BadRecord, Report
from streams.core.memory import limit_heaps
from streams.core.post import IncomingPost, Post
from streams.fndclip.bundle import Bundle
from streams.fndclip.serving import (
    InProcessModel,
    tested_scorer,
)
from streams.intake.images import ImageLoader
from streams.settings import Settings
from streams.stages.screen import Screen, ScreenModel
from streams.stages.stage import Output


@asynccontextmanager
async def open_screen(settings: Settings) -> AsyncIterator[Screen]:
    """The screen of a worker. It reads no image from a path."""
    limit_heaps(cores())
    store = open_evidence(settings)
    async with ImageLoader(settings) as images, _served_model(settings) as model, following_changes(store):
        yield Screen(images, model, store, settings.private_posts, bool(settings.trends_per_day))


async def screen_in_process[AnyPost: Post](
    settings: Settings, bundle: Bundle, posts: Iterable[AnyPost], folder: Path, report: Report
) -> AsyncIterator[tuple[AnyPost, Sequence[Output]]]:
    """`folder` holds the file of posts."""
    batches = batched(posts, settings.screen_batch_size)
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


async def screen_events[AnyPost: Post](
    settings: Settings, bundle: Bundle, posts: Iterable[AnyPost], folder: Path, report: Report
) -> AsyncIterator[tuple[AnyPost, LabelEvent]]:
    """Each post with its `screen` event, behind a progress bar."""
    with tqdm(posts, desc="screening", unit="post", leave=False, disable=None) as counted:
        async for post, (event, *_) in screen_in_process(settings, bundle, counted, folder, report):
            assert isinstance(event, LabelEvent)
            yield post, event


@asynccontextmanager
async def _served_model(settings: Settings) -> AsyncIterator[ScreenModel]:
    if settings.serve_model == "worker":
        yield InProcessModel(published_model(settings))
        return
    from streams.app.triton import open_triton

    async with open_triton(settings) as model:
        yield model
