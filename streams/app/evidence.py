"""Builds the evidence store, web search and feeds."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

import httpx
import structlog

from streams.core.evidence import Evidence, FactCheck
from streams.core.failures import BadRecord, Outage, Refusal, Report, Unusable, skip_bad
from streams.evidence.banking import PhotoLoader
from streams.evidence.corpus import Progress
from streams.evidence.fact_checks import sentence_encoder
from streams.evidence.feeds import PUBLIC_FEED, Reviews, pull_feed, pull_google
from streams.evidence.files import read_evidence
from streams.evidence.matching.features import CROSS_ENCODER, ENGLISH_ENCODER
from streams.evidence.matching.heads import Heads, read_heads
from streams.evidence.store import EvidenceStore, MatchSettings, UpdateSummary
from streams.evidence.web import WebSearch
from streams.int8.text_model import EMBEDDER, RERANKER, build
from streams.intake.images import ImageLoader
from streams.settings import Settings
from streams.vision.encoder import build_image_encoder
from streams.vision.ocr import download_scripts
from streams.vision.views import ImageReader

_FOLLOW_SECONDS = 2
_REBUILD_SECONDS = 30

log = structlog.get_logger()


def prepare(settings: Settings) -> None:
    sentence_encoder()
    for embedder, reranker in (settings.embedder, settings.reranker), (ENGLISH_ENCODER, CROSS_ENCODER):
        build(EMBEDDER, embedder)
        build(RERANKER, reranker)
    build_image_encoder()
    download_scripts(settings.ocr_scripts)
    store = open_evidence(settings)
    store.rebuild_damaged()
    try:
        store.current()  # An older index is upgraded now, and not when the first post comes.
    except Unusable as failure:
        # Not a refusal: the chart's pods wait for `prepare`, and its workers mend the decided claims.
        log.warning("workers will wait for the evidence", cause=str(failure))


def match_heads(settings: Settings) -> Heads:
    return read_heads(settings.match_heads and settings.match_heads.expanduser())


def open_evidence(settings: Settings) -> EvidenceStore:
    reader = ImageReader(settings.ocr_scripts)
    matching = MatchSettings(
        match_heads(settings), settings.match_threshold, settings.trusted_publishers, reader
    )
    own = EvidenceStore(
        settings.home / "evidence" / f"decided-{settings.topic_prefix}", settings.embedder, matching
    )
    return EvidenceStore(settings.home / "evidence", settings.embedder, matching, own)


@asynccontextmanager
async def following_changes(store: EvidenceStore) -> AsyncIterator[None]:
    """An idle worker would otherwise keep an old version on disk, with the words of a post that is erased.

    Damaged files are rebuilt here too, so that batches wait for that as for any outage.
    """

    async def follow() -> None:
        while True:
            await asyncio.sleep(_FOLLOW_SECONDS)
            try:
                await asyncio.to_thread(store.rebuild_damaged)
                await asyncio.to_thread(store.current)
            except (Refusal, OSError) as failure:
                log.error("cannot mend the evidence", cause=str(failure))
                await asyncio.sleep(_REBUILD_SECONDS)

    following = asyncio.create_task(follow())
    try:
        yield
    finally:
        following.cancel()


def add_files(settings: Settings, paths: Sequence[Path], progress: Progress, report: Report) -> UpdateSummary:
    import diskcache

    store, records = open_evidence(settings), list(skip_bad(read_evidence(paths, settings), report))
    if not any(isinstance(record, FactCheck) and record.images for record in records):
        return store.update(records, progress=progress)

    async def load_photos() -> list[Evidence]:
        banked = {old.id: old.images for old in store.records() if isinstance(old, FactCheck)}
        async with ImageLoader(settings, Path()) as images:
            return await PhotoLoader(images, banked, views, report).with_keys(records)

    # The new photos wait on disk, because a hundred thousand take gigabytes.
    with tempfile.TemporaryDirectory() as scratch:
        views = diskcache.Index(scratch)
        return store.update(asyncio.run(load_photos()), progress=progress, new_views=views)


@asynccontextmanager
async def open_web(settings: Settings) -> AsyncIterator[WebSearch]:
    async with httpx.AsyncClient(timeout=settings.search_timeout_seconds) as client:
        yield WebSearch(
            client,
            searxng_url=settings.searxng_url,
            vision_url=str(settings.google_vision_url),
            vision_key=settings.google_vision_key,
            trusted_domains=settings.trusted_domains,
        )


async def pull_fact_checks(settings: Settings, *, public: bool) -> list[Reviews | Outage]:
    """Each source's reviews. One that is down does not stop the others.

    Open sources come first, so that the same review from a named source replaces theirs.
    """
    feeds = [PUBLIC_FEED] * public + [feed.get_secret_value() for feed in settings.claimreview_feeds]
    searches = _google_searches(settings)
    if not feeds and not searches:
        raise Refusal(
            "there is nothing to sync; pass --public for the Data Commons feed, "
            "or set claimreview_feeds or google_fact_check_key"
        )
    pulled: list[Reviews | Outage] = []
    async with httpx.AsyncClient(timeout=settings.search_timeout_seconds) as client:
        pulls = [(feed == PUBLIC_FEED, pull_feed(client, feed)) for feed in feeds]
        if key := settings.google_fact_check_key:
            url = str(settings.google_fact_check_url)
            pulls += [("query" in search, pull_google(client, url, key, search)) for search in searches]
        for is_open, pull in sorted(pulls, key=lambda source: not source[0]):
            try:
                pulled.append([_marked_as_open(review) if is_open else review for review in await pull])
            except Outage as outage:
                pulled.append(outage)
    return pulled


def _marked_as_open(review: FactCheck | BadRecord) -> FactCheck | BadRecord:
    return review if isinstance(review, BadRecord) else review.model_copy(update={"from_open_source": True})


def _google_searches(settings: Settings) -> list[dict[str, str]]:
    searches = [{"reviewPublisherSiteFilter": site} for site in settings.google_fact_check_publishers]
    searches += [{"query": query} for query in settings.google_fact_check_queries]
    if bool(searches) != bool(settings.google_fact_check_key):
        raise Refusal(
            "Google Fact Check Tools needs both google_fact_check_key, "
            "and google_fact_check_publishers or google_fact_check_queries"
        )
    days = settings.google_fact_check_max_age_days
    return [search | {"maxAgeDays": str(days)} if days else search for search in searches]
