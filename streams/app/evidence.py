"""Builds the evidence store, web search and feeds."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx

from streams.core.failures import Outage, Refusal
from streams.evidence.feeds import PUBLIC_FEED, Reviews, pull_feed, pull_google
from streams.evidence.index import MatchSettings
from streams.evidence.store import EvidenceStore
from streams.evidence.web import WebSearch
from streams.int8.text_model import EMBEDDER, RERANKER, text_model
from streams.settings import Settings


def prepare(settings: Settings) -> None:
    text_model(EMBEDDER, settings.embedder)
    text_model(RERANKER, settings.reranker)


def open_evidence(settings: Settings) -> EvidenceStore:
    matching = MatchSettings(settings.reranker, settings.match_threshold)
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
    """Each source's reviews. One that is down does not stop the others."""
    feeds = [feed.get_secret_value() for feed in settings.claimreview_feeds] + [PUBLIC_FEED] * public
    searches = _google_searches(settings)
    if not feeds and not searches:
        raise Refusal(
            "there is nothing to sync; pass --public for the Data Commons feed, "
            "or set claimreview_feeds or google_fact_check_key"
        )
    pulled: list[Reviews | Outage] = []
    async with httpx.AsyncClient(timeout=settings.search_timeout_seconds) as client:
        pulls = [pull_feed(client, feed) for feed in feeds]
        if key := settings.google_fact_check_key:
            pulls += [pull_google(client, str(settings.google_fact_check_url), key, s) for s in searches]
        for pull in pulls:
            try:
                pulled.append(await pull)
            except Outage as outage:
                pulled.append(outage)
    return pulled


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
