"""Builds the audit commands. Imports are late, so that a command loads only what it needs."""

from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streams.app.database import current_database
from streams.app.kafka import open_cluster
from streams.app.posts import post_reader
from streams.core.erasure import Erasure
from streams.core.failures import BadRecord, Report
from streams.database.connection import Database
from streams.queue.records import read_change
from streams.settings import Settings

if TYPE_CHECKING:
    from streams.audit.erase import EraseResult
    from streams.audit.evidence_changes import EvidenceChanges
    from streams.audit.originals import OriginalPosts
    from streams.audit.own_fact_checks import OwnFactChecks
    from streams.audit.recheck import Rechecker, RecheckResult
    from streams.audit.report import figures
    from streams.audit.report.sample import SampledPost
    from streams.audit.rescore import Rescorer
    from streams.audit.retry import Retrier
    from streams.evidence.store import EvidenceStore
    from streams.intake.images import ImageLoader
    from streams.kafka.loop.processor import Processor

_ERASE_CATCH_UP_SECONDS = 1
_ANY_AGE_HOURS = 1e6


@asynccontextmanager
async def open_originals(settings: Settings, *, use_previews: bool = False) -> AsyncIterator[OriginalPosts]:
    from streams.audit.originals import OriginalPosts
    from streams.intake.images import ImageLoader

    async with ImageLoader(settings) as images:
        yield OriginalPosts(open_cluster(settings), post_reader(settings), images, use_previews)


@asynccontextmanager
async def open_rescorer(
    settings: Settings, folder: Path | None, threshold: float | None
) -> AsyncIterator[Rescorer]:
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
async def open_rechecker(
    settings: Settings, database: Database, *, thorough: bool
) -> AsyncIterator[tuple[Rechecker, EvidenceChanges]]:
    from streams.app.evidence import open_evidence
    from streams.audit.evidence_changes import EvidenceChanges
    from streams.audit.recheck import Rechecker
    from streams.ragar.local.relevance import Relevance

    store = open_evidence(settings)
    index, relevance = store.current(), Relevance(settings.embedder, settings.reranker)
    records = {record.id: record for part in (index, index.own) if part for record in part.records()}

    def changed_since(version: str | None) -> Iterable[str]:
        changed = store.changed_between(version, index.version)
        return records if changed is None else changed

    async with open_originals(settings) as originals:
        changes = EvidenceChanges(
            index, records, changed_since, store.was_withdrawn, relevance, thorough=thorough
        )
        yield Rechecker(originals, database, index), changes


async def check_as_reported(settings: Settings, post_id: str, report: Report) -> RecheckResult:
    from streams.app.evidence import open_evidence
    from streams.audit.reported import send_as_reported

    database, index = await current_database(settings, report), open_evidence(settings).current()
    async with open_originals(settings) as originals:
        return await send_as_reported(post_id, originals, database, index, settings.private_posts == "verify")


def own_fact_checks(
    settings: Settings, database: Database, store: EvidenceStore, images: ImageLoader
) -> OwnFactChecks:
    from streams.audit.own_fact_checks import OwnFactChecks

    assert store.own
    return OwnFactChecks(database, store.own, images, settings.platform_name)


async def erase_now(settings: Settings, erasure: Erasure, report: Report) -> EraseResult:
    from streams.audit.erase import erase

    database = await current_database(settings, report, _ERASE_CATCH_UP_SECONDS)

    async def update_evidence() -> None:
        """Where this home is not the workers', a verify worker does it."""
        from streams.app.evidence import open_evidence
        from streams.intake.images import ImageLoader

        if (store := open_evidence(settings)).own and store.own.versions.current():
            async with ImageLoader(settings) as images:
                await own_fact_checks(settings, database, store, images).publish()

    return await erase(open_cluster(settings), database, erasure, settings.queue_lifetime, update_evidence)


async def report_on(
    settings: Settings, period: figures.Period, sample: int | None, report: Report
) -> tuple[figures.Report, list[SampledPost]]:
    from streams.audit.report.figures import make_report

    database, drawn = await current_database(settings, report), []
    if sample:
        from streams.audit.report.sample import draw_sample

        async with open_originals(settings) as originals:
            drawn = await draw_sample(database, originals, period, sample)
    return await database.read(make_report, period), drawn


@asynccontextmanager
async def open_retrier(settings: Settings, report: Report) -> AsyncIterator[Retrier]:
    from streams.app.processors import open_screen_processor, open_verify_processor
    from streams.audit.retry import Retrier, refusing_over_budget

    async with AsyncExitStack() as opened:
        processors = dict[str, "Processor[Any]"]()

        async def open_one(name: str) -> Processor[Any]:
            if name == "screen":
                return await opened.enter_async_context(open_screen_processor(settings))
            if name == "deliver":
                return await opened.enter_async_context(_open_delivery_to_all(settings))
            of_any_age = settings.model_copy(update={"max_wait_hours": _ANY_AGE_HOURS})
            verify = await opened.enter_async_context(open_verify_processor(of_any_age))
            return replace(verify, stage=refusing_over_budget(verify.stage))

        async def processor_of(name: str) -> Processor[Any]:
            if name not in processors:
                processors[name] = await open_one(name)
            return processors[name]

        database = await current_database(settings, report)
        yield Retrier(open_cluster(settings), database, post_reader(settings), processor_of)


@asynccontextmanager
async def _open_delivery_to_all(settings: Settings) -> AsyncIterator[Processor[Any]]:
    """A dead letter does not say which receiver rejected it. The other drops it as a repeat."""
    from streams.app.queue import open_deliver_processors
    from streams.kafka.loop.processor import Processor

    async with open_deliver_processors(settings, is_patient=False) as processors:

        async def deliver(changes: Sequence[Any]) -> list[Any]:
            if not processors:
                return [BadRecord("rejected", "no receiver is set: set webhook_url or ozone_url")]
            outcomes = [outcome for each in processors for outcome in await each.stage(changes)]
            said = "; ".join(map(str, filter(None, outcomes)))
            return [BadRecord("rejected", said) if said else []]

        yield Processor(
            "deliver", open_cluster(settings).topics, read_change, deliver, batch_size=1, window=1
        )
