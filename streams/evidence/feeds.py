"""Pulls published fact-checks: from ClaimReview feeds, and from Google's Fact Check Tools."""

import json
from collections.abc import Mapping

import httpx
from pydantic import Field, SecretStr

from streams.core.evidence import FactCheck
from streams.core.failures import BadRecord, Outage
from streams.evidence.claimreview import claim_reviews, published_review
from streams.evidence.pages import read_page
from streams.evidence.services import ApiModel, fetch, fetch_json, google_key

PUBLIC_FEED = "https://storage.googleapis.com/datacommons-feeds/claimreview/latest/data.json"

Reviews = list[FactCheck | BadRecord]


class _Publisher(ApiModel):
    name: str = ""
    site: str = ""


class _Review(ApiModel):
    publisher: _Publisher = _Publisher()
    url: str = ""
    title: str = ""
    review_date: str = ""
    textual_rating: str = ""


class _Claim(ApiModel):
    text: str = ""
    claim_review: list[_Review] = Field([])


class _Claims(ApiModel):
    claims: list[_Claim] = Field([])
    next_page_token: str = ""


async def pull_feed(client: httpx.AsyncClient, url: str) -> Reviews:
    """A feed is JSON-LD that holds reviews, such as a schema.org `DataFeed`, or a page with such markup."""
    address = httpx.URL(url)
    service = f"the feed at {address.netloc.decode()}{address.path}"
    content = await fetch(client, service, client.build_request("GET", url), follow_redirects=True)
    try:
        is_page = b"<" in content[:100].partition(b'"')[0]
        markup = read_page(content).markup if is_page else json.loads(content, strict=False)
        reviews = list(claim_reviews(markup))
    except (ValueError, RecursionError) as error:
        raise Outage(service, f"its answer is not JSON: {error}") from None
    if is_page and not reviews:
        raise Outage(service, "it answered with a page that has no ClaimReview markup")
    if not reviews and isinstance(markup, dict) and not any(key.startswith("@") for key in markup):
        raise Outage(service, "it answered with JSON that is not JSON-LD, such as an error")
    return reviews


async def pull_google(
    client: httpx.AsyncClient, url: str, key: SecretStr, search: Mapping[str, str]
) -> Reviews:
    """Every page of one `claims:search`."""
    reviews: Reviews = []
    parameters = {**search, "pageSize": "100"}
    tokens = {""}
    while True:
        request = client.build_request("GET", url, params=parameters, headers=google_key(key))
        page = await fetch_json(client, "Google Fact Check Tools", request, _Claims)
        reviews += [
            published_review(
                claim=claim.text,
                url=review.url,
                title=review.title,
                rating=review.textual_rating,
                publisher=review.publisher.name or review.publisher.site,
                published=review.review_date,
            )
            for claim in page.claims
            for review in claim.claim_review
        ]
        if page.next_page_token in tokens:
            return reviews
        tokens.add(page.next_page_token)
        parameters["pageToken"] = page.next_page_token
