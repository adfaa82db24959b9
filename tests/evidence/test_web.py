"""The stand-ins answer as SearXNG's search API and Cloud Vision's `images:annotate` are documented to."""

import base64
import socket

import pytest

from streams.app.evidence import open_web
from streams.core.failures import Outage
from streams.settings import Settings

KEY = "a-secret-key"


@pytest.fixture
async def web(httpserver):
    settings = Settings(
        searxng_url=httpserver.url_for("/"),
        google_vision_key=KEY,
        google_vision_url=httpserver.url_for("/v1/images:annotate"),
        trusted_domains=["News.example"],
    )
    async with open_web(settings) as web:
        yield web


def results(*urls, failed=()):
    pages = [{"url": url, "title": "Bridge", "content": "It is open.", "publishedDate": None} for url in urls]
    blank = {"url": "https://news.example/blank", "title": "No snippet", "content": " "}
    return {
        "query": "",
        "results": [*pages, blank] if pages else [],
        "answers": [],
        "unresponsive_engines": failed,
    }


async def test_nothing_is_searched_until_it_is_configured():
    async with open_web(Settings()) as web:
        assert not web.configured
        assert await web.search("bridge", 3) == await web.search_image(b"jpeg", 3) == []


async def test_trusted_pages_are_not_crowded_out(web, httpserver):
    answer = results(
        "https://a.example/", "https://b.example/", "https://news.example/1", failed=[["x", "timeout"]]
    )
    httpserver.expect_request(
        "/search", query_string={"q": "bridge & co", "format": "json"}
    ).respond_with_json(answer)
    assert [(page.document.url, page.text, page.trusted) for page in await web.search("bridge & co", 2)] == [
        ("https://news.example/1", "It is open.", True),
        ("https://a.example/", "It is open.", False),
    ]


@pytest.mark.parametrize(
    ("url", "trusted"),
    [
        ("https://WWW.news.example:8443/a", True),
        ("https://fakenews.example/", False),
        ("https://news.example.other.example/", False),
        ("https://news.example@other.example/", False),
        ("https://other.example\\@news.example/", False),
        ("https://other.example/news.example", False),
        ("javascript://news.example/", False),
        ("https://[news.example/", False),
    ],
)
async def test_only_a_trusted_domain_and_its_subdomains_are_trusted(web, httpserver, url, trusted):
    httpserver.expect_request("/search").respond_with_json(results(url))
    assert [page.trusted for page in await web.search("bridge", 3)] == [trusted]


async def test_a_post_cannot_steer_the_search(web, httpserver):
    httpserver.expect_request("/search").respond_with_json(results())
    assert await web.search("!!g :fr <3 site:a.example -open a:!images at 10:30", 3) == []
    assert httpserver.log[0][0].args["q"] == "g fr 3 site a.example open a images at 10:30"


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (403, "", "search.formats"),
        (429, "", "429"),
        (200, "<html>Log in</html>", "cannot be read"),
        (200, '{"results": [], "unresponsive_engines": [["bing", "CAPTCHA"]]}', "CAPTCHA"),
    ],
)
async def test_a_failed_search_is_an_outage(web, httpserver, status, body, cause):
    httpserver.expect_request("/search").respond_with_data(body, status)
    with pytest.raises(Outage, match=cause):
        await web.search("bridge", 3)


async def test_a_silent_server_is_an_outage_that_shows_no_password():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://me:{KEY}@127.0.0.1:{silent.getsockname()[1]}"
        async with open_web(Settings(searxng_url=url, search_timeout_seconds=0.1)) as web:
            with pytest.raises(Outage, match="Timeout") as outage:
                await web.search("bridge", 3)
    assert KEY not in str(outage.value)


async def test_image_search_gives_the_titles_of_pages_that_show_the_image(web, httpserver):
    pages = [
        {"url": "https://news.example/1", "pageTitle": "<b>Flood</b> of &#39;11"},
        {"url": "https://a.example"},
    ]
    httpserver.expect_request(
        "/v1/images:annotate", "POST", headers={"X-Goog-Api-Key": KEY}
    ).respond_with_json({"responses": [{"webDetection": {"pagesWithMatchingImages": pages}}]})
    assert [(page.text, page.trusted) for page in await web.search_image(b"jpeg", 3)] == [
        ("Flood of '11", True)
    ]
    [asked] = httpserver.log[0][0].json["requests"]
    assert base64.b64decode(asked["image"]["content"]) == b"jpeg"
    assert asked["features"][0]["type"] == "WEB_DETECTION"


async def test_an_unknown_image_is_no_evidence_but_an_error_inside_a_200_is_an_outage(web, httpserver):
    for response in [{}, {"error": {"code": 14, "message": "Try again."}}]:
        httpserver.expect_ordered_request("/v1/images:annotate").respond_with_json({"responses": [response]})
    assert await web.search_image(b"jpeg", 3) == []
    with pytest.raises(Outage, match="Try again"):
        await web.search_image(b"jpeg", 3)


async def test_a_query_that_the_working_engines_have_nothing_on_blocks_no_other(web, httpserver):
    away = [["bing", "too many requests"]]
    for answer in (results(failed=away), results("https://a.example", failed=away)):
        httpserver.expect_ordered_request("/search").respond_with_json(answer)
    assert await web.search("an obscure bridge", 3) == []


async def test_an_image_that_vision_alone_refuses_blocks_no_other(web, httpserver):
    refused = {"error": {"code": 3, "message": "Bad image data."}}
    for response in [refused, {}, refused, refused]:
        httpserver.expect_ordered_request("/v1/images:annotate").respond_with_json({"responses": [response]})
    assert await web.search_image(b"jpeg", 3) == []
    with pytest.raises(Outage, match="Bad image data"):
        await web.search_image(b"jpeg", 3)


async def test_an_odd_snippet_costs_no_other_result(web, httpserver):
    pages = [{"url": "https://a.example", "content": content} for content in ("\x1f", "Open \ud83d")]
    httpserver.expect_request("/search").respond_with_json({"results": pages})
    assert [page.text for page in await web.search("bridge", 3)] == ["Open \N{REPLACEMENT CHARACTER}"]
