"""Builds the evidence store, web search and feeds."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx

from streams.core.evidence import FactCheck
from streams.core.failures import BadRecord, Outage, Refusal
from streams.evidence.fact_checks import sentence_encoder
from streams.evidence.feeds import PUBLIC_FEED, Reviews, pull_feed, pull_google
from streams.evidence.matching.features import CROSS_ENCODER, ENGLISH_ENCODER
from streams.evidence.matching.heads import Heads, read_heads
from streams.evidence.store import EvidenceStore, MatchSettings
from streams.evidence.web import WebSearch
from streams.int8.text_model import EMBEDDER, RERANKER, build
from streams.settings import Settings


def prepare(settings: Settings) -> None:
    sentence_encoder()
    for embedder, reranker in (settings.embedder, settings.reranker), (ENGLISH_ENCODER, CROSS_ENCODER):
        build(EMBEDDER, embedder)
        build(RERANKER, reranker)
    open_evidence(settings).current()  # An older index is upgraded now, and not when the first post comes.


def match_heads(settings: Settings) -> Heads:
    return read_heads(settings.match_heads and settings.match_heads.expanduser())


def open_evidence(settings: Settings) -> EvidenceStore:
    matching = MatchSettings(match_heads(settings), settings.match_threshold, settings.trusted_publishers)
    return EvidenceStore(settings.home / "evidence", settings.embedder, matching)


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
