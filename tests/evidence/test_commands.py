"""The stand-ins answer as a DataFeed, and as Fact Check Tools' `claims:search` is documented to."""

import json

import pytest

from streams.app.evidence import open_evidence
from streams.cli.evidence import sync
from streams.core.evidence import FactCheck
from streams.evidence.claimreview import claim_reviews
from streams.evidence.publishers import host_of
from streams.settings import Settings

CLAIM = "Drinking hot lemon water cures cancer."


def feed(rating):
    review = {
        "@type": "ClaimReview",
        "url": "https://checks.example/lemon",
        "claimReviewed": CLAIM,
        "reviewRating": {"alternateName": rating},
    }
    return {
        "@type": "DataFeed",
        "dataFeedElement": [{"item": [review]}, {"item": [{"@type": "ClaimReview"}]}],
    }


@pytest.fixture
def feeds(httpserver, monkeypatch):
    def configure(*paths):
        monkeypatch.setenv("FACTSTREAM_CLAIMREVIEW_FEEDS", json.dumps([httpserver.url_for(p) for p in paths]))

    return configure


def test_evidence_is_added_found_matched_and_removed(factstream, write):
    notes = write("ferry.md", "# Ferry\n\nThe ferry runs daily.")
    checks = write("checks.jsonl", [{"id": "lemon", "claim": CLAIM, "rating": "False"}, {"id": "broken"}])
    added = factstream("evidence", "add", notes, checks, code=1)
    assert "checks.jsonl line 2" in added.stderr
    assert (added.rows[0]["documents"], added.rows[0]["fact_checks"]) == (1, 1)

    [passage] = factstream("evidence", "search", "boat timetable").rows
    assert "The ferry runs daily." in passage["text"]

    posts = write(
        "posts.jsonl", [{"id": "p1", "text": "lemons beat cancer"}, {"id": "p2", "images": ["a.jpg"]}]
    )
    rows = factstream("evidence", "match", posts).rows
    assert [(row["post_id"], [match["id"] for match in row["matches"]]) for row in rows] == [
        ("p1", ["lemon"]),
        ("p2", []),
    ]

    removed = factstream("evidence", "remove", notes, "lemon", "typo", code=1)
    assert "no evidence has the id typo" in removed.stderr
    assert removed.rows[0]["removed"] == 2


def test_sync_with_no_source_says_how_to_get_one(factstream):
    assert "--public" in factstream("evidence", "sync", code=2).stderr


def test_sync_follows_a_new_rating_but_does_not_bring_back_what_was_withdrawn(
    factstream, httpserver, feeds, evidence_store
):
    feeds("/feed")
    evidence_store.update(
        review for review in claim_reviews(feed("Unproven")) if isinstance(review, FactCheck)
    )
    httpserver.expect_request("/feed").respond_with_json(feed("False"))
    assert "skipped 1 of 2 reviews" in factstream("evidence", "sync").stderr
    [check] = evidence_store.current().records()
    assert check.rating == "False"

    evidence_store.update(remove=[check.id])
    assert factstream("evidence", "sync").rows[0]["fact_checks"] == 0
    assert evidence_store.update([check]).fact_checks == 1


def test_a_feed_that_is_away_is_named_without_its_token_and_costs_no_other(factstream, httpserver, feeds):
    feeds("/down?token=hush", "/login", "/cut", "/moved")
    httpserver.expect_request("/down").respond_with_data("", 503)
    httpserver.expect_request("/login").respond_with_data("<!doctype html><p>Log in")
    httpserver.expect_request("/cut").respond_with_data('{"dataFeedElement": [')
    httpserver.expect_request("/moved").respond_with_data("", 302, {"Location": "/feed"})
    httpserver.expect_request("/feed").respond_with_json(feed("False"))
    result = factstream("evidence", "sync", code=1)
    assert result.stderr.count("is not available") == 3
    assert "hush" not in result.stderr
    assert result.rows[0]["fact_checks"] == 1


def test_sync_reads_every_page_of_google_fact_check_tools(
    factstream, httpserver, monkeypatch, evidence_store
):
    monkeypatch.setenv("FACTSTREAM_GOOGLE_FACT_CHECK_URL", httpserver.url_for("/v1alpha1/claims:search"))
    monkeypatch.setenv("FACTSTREAM_GOOGLE_FACT_CHECK_KEY", "hush")
    monkeypatch.setenv("FACTSTREAM_GOOGLE_FACT_CHECK_PUBLISHERS", '["checks.example"]')
    monkeypatch.setenv("FACTSTREAM_GOOGLE_FACT_CHECK_MAX_AGE_DAYS", "7")
    search = {"reviewPublisherSiteFilter": "checks.example", "maxAgeDays": "7", "pageSize": "100"}
    review = {
        "publisher": {"site": "checks.example"},
        "url": "https://checks.example/1",
        "textualRating": "Faux",
    }
    for query, text, more in [
        (search, CLAIM, {"nextPageToken": "2"}),
        (search | {"pageToken": "2"}, "Cats fly.", {}),
    ]:
        httpserver.expect_ordered_request(
            "/v1alpha1/claims:search", query_string=query, headers={"X-Goog-Api-Key": "hush"}
        ).respond_with_json({"claims": [{"text": text, "claimReview": [review]}], **more})
    factstream("evidence", "sync")
    assert {(check.claim, check.rating, check.publisher) for check in evidence_store.current().records()} == {
        (CLAIM, "Faux", "checks.example"),
        ("Cats fly.", "Faux", "checks.example"),
    }


def test_of_an_open_source_only_trusted_publishers_are_trusted_and_none_replaces_what_was_added(
    httpserver, monkeypatch, feeds, evidence_store
):
    def reviews(rating, *hosts):
        return [
            {
                "@type": "ClaimReview",
                "url": f"https://{host}/lemon",
                "claimReviewed": CLAIM,
                "reviewRating": {"alternateName": rating},
            }
            for host in hosts
        ]

    monkeypatch.setattr("streams.app.evidence.PUBLIC_FEED", httpserver.url_for("/open"))
    feeds("/named")
    evidence_store.update(claim_reviews(reviews("False", "added.example")))
    httpserver.expect_request("/named").respond_with_json(reviews("False", "named.example"))
    hosts = ["added.example", "named.example", "www.snopes.com", "snopes.com.example"]
    httpserver.expect_request("/open").respond_with_json(reviews("True", *hosts))
    sync(public=True)

    def trust(**settings):
        found = open_evidence(Settings(**settings)).current().matcher.nearest([("text", CLAIM)], 5)
        return {
            host_of(match.url): (match.rating, match.trusted) for match in (f.as_match() for f, _ in found)
        }

    assert trust() == dict(
        zip(hosts, [("False", True), ("False", True), ("True", True), ("True", False)], strict=True)
    )
    assert [trust(trusted_publishers=["snopes.com.example"])[host][1] for host in hosts] == [
        True,
        True,
        False,
        True,
    ]


def test_what_google_finds_for_a_query_is_from_an_open_source(
    factstream, httpserver, monkeypatch, evidence_store
):
    monkeypatch.setenv("FACTSTREAM_GOOGLE_FACT_CHECK_URL", httpserver.url_for("/search"))
    monkeypatch.setenv("FACTSTREAM_GOOGLE_FACT_CHECK_KEY", "hush")
    monkeypatch.setenv("FACTSTREAM_GOOGLE_FACT_CHECK_QUERIES", '["lemon"]')
    review = {"url": "https://anyone.example/1", "textualRating": "False"}
    httpserver.expect_request("/search").respond_with_json(
        {"claims": [{"text": CLAIM, "claimReview": [review]}]}
    )
    factstream("evidence", "sync")
    assert [check.from_open_source for check in evidence_store.current().records()] == [True]
