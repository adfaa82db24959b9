"""Web search by SearXNG, and reverse image search by Google Vision's web detection."""

import base64
import re
from dataclasses import dataclass
from datetime import datetime

import httpx
from pydantic import Field, SecretStr

from streams.core.evidence import Document, Passage
from streams.core.failures import Outage
from streams.core.fields import Frozen, Text
from streams.evidence.pages import published_at, read_page
from streams.evidence.publishers import host_of, is_on
from streams.evidence.services import ApiModel, fetch_json, google_key
from streams.intake.decoding import probe_jpeg

_QUERY_CHARACTERS = 400
_INVALID_ARGUMENT = 3
# SearXNG obeys words like `!!g` (redirect), `!images` (engine), `:fr` (language) and `<3` (timeout), and its
# engines obey `site:` and `-word`.
_OPERATORS = re.compile(r"(?:(?<!\S)[!:<?-]|:(?!\d))[!:<?-]*")


class _WebResult(ApiModel):
    url: Text | None = None
    title: Text | None = None
    content: Text | None = None
    published_date: object = None


class _WebResults(ApiModel):
    results: list[_WebResult]
    unresponsive_engines: list[object] = Field([], alias="unresponsive_engines")


class _MatchingPage(ApiModel):
    url: Text = ""
    page_title: Text = ""


class _Detection(ApiModel):
    pages_with_matching_images: list[_MatchingPage] = Field([])


class _Status(Frozen):
    code: int = 0
    message: str = ""


class _Annotation(ApiModel):
    web_detection: _Detection = _Detection()
    error: _Status = _Status()


class _Annotations(ApiModel):
    responses: tuple[_Annotation]


@dataclass(frozen=True)
class WebSearch:
    """A service that is not configured finds nothing. One that fails raises `Outage`."""

    client: httpx.AsyncClient
    searxng_url: SecretStr | None
    vision_url: str
    vision_key: SecretStr | None
    trusted_domains: tuple[str, ...]

    @property
    def setup(self) -> list[object]:
        return [bool(self.searxng_url), bool(self.vision_key), self.trusted_domains]

    @property
    def configured(self) -> bool:
        return bool(self.searxng_url or self.vision_key)

    async def search(self, query: str, limit: int) -> list[Passage]:
        words = " ".join(_OPERATORS.sub(" ", query[:_QUERY_CHARACTERS]).split())
        if not self.searxng_url or not words:
            return []
        found = await self._ask_searxng(self.searxng_url, words)
        # Some engine is often down. If the others find a common word, they just have nothing on this query.
        if found.unresponsive_engines and not found.results:
            probe = await self._ask_searxng(self.searxng_url, "news")
            if not probe.results or not probe.unresponsive_engines:
                raise Outage("SearXNG", f"its engines did not answer: {found.unresponsive_engines}")
        pages = [
            self._passage(page.url, page.title or "", page.content, rank, published_at(page.published_date))
            for rank, page in enumerate(found.results, 1)
            if page.url and page.url.strip() and page.content and page.content.strip()
        ]
        return _trusted_first(pages, limit)

    async def search_image(self, jpeg: bytes, limit: int) -> list[Passage]:
        """The pages that show this image. All that is known of each is its title."""
        if not self.vision_key:
            return []
        found = await self._ask_vision(self.vision_key, jpeg)
        # If it takes a plain image, then it is this image alone that it will never take.
        is_about_the_image = found.error.code == _INVALID_ARGUMENT
        if found.error.code and (
            not is_about_the_image or (await self._ask_vision(self.vision_key, probe_jpeg())).error.code
        ):
            raise Outage("Google Vision", found.error.message)
        pages = [
            self._passage(page.url, title, title, rank)
            for rank, page in enumerate(found.web_detection.pages_with_matching_images, 1)
            if page.url and (title := read_page(f"<p>{page.page_title}").text)
        ]
        return _trusted_first(pages, limit)

    async def _ask_searxng(self, address: SecretStr, words: str) -> _WebResults:
        url = f"{address.get_secret_value().rstrip('/').removesuffix('/search')}/search"
        request = self.client.build_request("GET", url, params={"q": words, "format": "json"})
        return await fetch_json(self.client, "SearXNG", request, _WebResults)

    async def _ask_vision(self, key: SecretStr, jpeg: bytes) -> _Annotation:
        image = {"content": base64.b64encode(jpeg).decode()}
        body = {"requests": [{"image": image, "features": [{"type": "WEB_DETECTION", "maxResults": 50}]}]}
        request = self.client.build_request("POST", self.vision_url, json=body, headers=google_key(key))
        return (await fetch_json(self.client, "Google Vision", request, _Annotations)).responses[0]

    def _passage(
        self, url: str, title: str, text: str, rank: int, published: datetime | None = None
    ) -> Passage:
        document = Document(id=url[:1024], url=url, title=title, text=text, published=published)
        trusted = is_on(host_of(url), self.trusted_domains)
        return Passage(document=document, text=text, score=1 / rank, trusted=trusted)


def _trusted_first(pages: list[Passage], limit: int) -> list[Passage]:
    """Only trusted pages can decide a verdict, so others must not crowd them out."""
    return sorted(pages, key=lambda page: not page.trusted)[:limit]
