"""The commands that read the past, as the settings describe them.

Each function imports what only it needs, so that `explain` and `replay` start without any model's library.
"""

import gc
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streams.audit.history import Report, outdated_letters
from streams.cli.output import say
from streams.cli.wiring.kafka import open_cluster
from streams.cli.wiring.posts import post_reader
from streams.core.failures import BadRecord
from streams.kafka.cluster import Cluster
from streams.kafka.moderation import read_change
from streams.kafka.reading import removed_before
from streams.settings import Settings

if TYPE_CHECKING:
    from streams.audit.originals import Originals
    from streams.audit.recheck import Rechecker
    from streams.audit.rescore import Rescorer
    from streams.kafka.retry import Retrier


def expect_bulk_reading() -> None:
    """Tunes this process for reading a whole topic."""
    # That makes millions of objects, which Python would search for cycles over and over.
    gc.freeze()
    gc.set_threshold(1_000_000)
    # Once glibc has seen a block of this size freed, it reuses smaller ones and does not map each afresh.
    bytes(30 * 2**20)


async def say_if_removed(cluster: Cluster, since: datetime | None) -> None:
    await cluster.require(cluster.topics.labels)
    if cut := await removed_before(cluster, cluster.topics.labels, since):
        say(f"retention has removed events from before {cut:%Y-%m-%dT%H:%M:%SZ}, so the range is incomplete")


@asynccontextmanager
async def open_originals(settings: Settings) -> AsyncIterator["Originals"]:
    from streams.audit.originals import Originals
    from streams.intake.images import ImageLoader

    async with ImageLoader(settings) as images:
        yield Originals(open_cluster(settings), post_reader(settings), images)


@asynccontextmanager
async def open_rescorer(
    settings: Settings, folder: Path | None, threshold: float | None
) -> AsyncIterator["Rescorer"]:
    from streams.audit.rescore import Rescorer
    from streams.cli.wiring.screen import chosen_bundle
    from streams.fndclip.serving import InProcess, tried_scorer

    bundle = chosen_bundle(settings, folder)
    model = InProcess(tried_scorer(bundle, settings.engine))
    async with open_originals(settings) as originals:
        yield Rescorer(
            originals, model, bundle.version, bundle.manifest.threshold if threshold is None else threshold
        )


@asynccontextmanager
async def open_rechecker(settings: Settings, report: Report) -> AsyncIterator["Rechecker"]:
    from streams.audit.news import News
    from streams.audit.recheck import Rechecker
    from streams.cli.wiring.evidence import open_library
    from streams.ragar.local.relevance import Relevance

    library = open_library(settings)
    news = News(library.current(), library.was_withdrawn, Relevance(settings.embedder, settings.reranker))
    async with open_originals(settings) as originals:
        yield Rechecker(originals, news, report)


@asynccontextmanager
async def open_retrier(settings: Settings) -> AsyncIterator["Retrier"]:
    from streams.cli.wiring.routes import open_route
    from streams.kafka.retry import Retrier
    from streams.kafka.route import Route

    cluster, routes = open_cluster(settings), dict[str, Route[Any]]()
    if not settings.has_receiver:
        routes["deliver"] = Route(
            "deliver", cluster.topics, read_change, _undelivered, batch_size=1, window=1
        )
    async with AsyncExitStack() as opened:

        async def route_of(name: str) -> Route[Any]:
            if name not in routes:
                routes[name] = await opened.enter_async_context(open_route(settings, name))
            return routes[name]

        read_post = post_reader(settings)
        yield Retrier(cluster, read_post, route_of, await outdated_letters(cluster, read_post))


async def _undelivered(changes: Sequence[object]) -> list[BadRecord]:
    """Without a receiver, rejected items stay dead letters, and hold up no other letter."""
    return [BadRecord("rejected", "no receiver is set: set webhook_url or ozone_url") for _ in changes]
