"""Builds the audit commands. Imports are late, so that `explain` loads no model."""

import gc
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streams.app.kafka import open_cluster
from streams.app.posts import post_reader
from streams.audit.history import outdated_letters
from streams.core.failures import BadRecord, Notice, Report
from streams.kafka.cluster import Cluster
from streams.kafka.reading.ranges import removed_before
from streams.queue.records import read_change
from streams.settings import Settings

if TYPE_CHECKING:
    from streams.audit.originals import OriginalPosts
    from streams.audit.recheck import Rechecker
    from streams.audit.rescore import Rescorer
    from streams.audit.retry import Retrier


def tune_for_bulk_reading() -> None:
    # That makes millions of objects, which Python would search for cycles over and over.
    gc.freeze()
    gc.set_threshold(1_000_000)
    # Once glibc has seen a block of this size freed, it reuses smaller ones and does not map each afresh.
    bytes(30 * 2**20)


async def warn_if_truncated(cluster: Cluster, since: datetime | None, report: Report) -> None:
    await cluster.require(cluster.topics.labels)
    if cut := await removed_before(cluster, cluster.topics.labels, since):
        removed = f"retention has removed events from before {cut:%Y-%m-%dT%H:%M:%SZ}"
        report(Notice(f"{removed}, so the range is incomplete"))


@asynccontextmanager
async def open_originals(settings: Settings) -> AsyncIterator["OriginalPosts"]:
    from streams.audit.originals import OriginalPosts
    from streams.intake.images import ImageLoader

    async with ImageLoader(settings) as images:
        yield OriginalPosts(open_cluster(settings), post_reader(settings), images)


@asynccontextmanager
async def open_rescorer(
    settings: Settings, folder: Path | None, threshold: float | None
) -> AsyncIterator["Rescorer"]:
    from streams.app.models import chosen_bundle
    from streams.audit.rescore import Rescorer
    from streams.fndclip.serving import InProcessModel, tested_scorer

    bundle = chosen_bundle(settings, folder)
    model = InProcessModel(tested_scorer(bundle, settings.engine))
    async with open_originals(settings) as originals:
        yield Rescorer(
            originals, model, bundle.version, bundle.manifest.threshold if threshold is None else threshold
        )


@asynccontextmanager
async def open_rechecker(settings: Settings, report: Report) -> AsyncIterator["Rechecker"]:
    from streams.app.evidence import open_evidence
    from streams.audit.evidence_changes import EvidenceChanges
    from streams.audit.recheck import Rechecker
    from streams.ragar.local.relevance import Relevance

    store = open_evidence(settings)
    relevance = Relevance(settings.embedder, settings.reranker)
    changes = EvidenceChanges(store.current(), store.was_withdrawn, relevance)
    async with open_originals(settings) as originals:
        yield Rechecker(originals, changes, report)


@asynccontextmanager
async def open_retrier(settings: Settings) -> AsyncIterator["Retrier"]:
    from streams.app.processors import open_processor
    from streams.audit.retry import Retrier
    from streams.kafka.loop.processor import Processor

    cluster, processors = open_cluster(settings), dict[str, Processor[Any]]()
    if not settings.has_receiver:
        processors["deliver"] = Processor(
            "deliver", cluster.topics, read_change, _undelivered, batch_size=1, window=1
        )
    async with AsyncExitStack() as opened:

        async def processor_of(name: str) -> Processor[Any]:
            if name not in processors:
                processors[name] = await opened.enter_async_context(open_processor(settings, name))
            return processors[name]

        read_post = post_reader(settings)
        yield Retrier(cluster, read_post, processor_of, await outdated_letters(cluster, read_post))


async def _undelivered(changes: Sequence[object]) -> list[BadRecord]:
    """Without a receiver, rejected items stay dead letters."""
    return [BadRecord("rejected", "no receiver is set: set webhook_url or ozone_url") for _ in changes]
