"""Reads a web page's text and metadata."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from pydantic import TypeAdapter, ValidationError

from streams.core.fields import Timestamp
from streams.text.html import page_to_text

_MOMENT: TypeAdapter[datetime] = TypeAdapter(Timestamp)
_NOT_CONTENT = (
    "head, title, script, style, template, noscript, nav, aside, footer, svg, button, rt, rp, [hidden]"
)


@dataclass(frozen=True)
class Page:
    text: str
    title: str = ""
    url: str | None = None
    published: datetime | None = None
    markup: list[object] = field(default_factory=list)
    """Its JSON-LD blocks."""


def read_page(content: str | bytes) -> Page:
    from bs4 import BeautifulSoup  # Slow to import, and most commands read no page.

    soup = BeautifulSoup(content, "html.parser")
    markup: list[object] = []
    for script in soup.select("script[type='application/ld+json']"):
        with suppress(ValueError, RecursionError):
            markup.append(json.loads(script.get_text(), strict=False))
    title = soup.select_one("title") or soup.select_one("h1")
    link = soup.select_one("link[rel=canonical][href^=http]")
    date = soup.select_one("meta[property='article:published_time'][content]")
    heading = " ".join(title.get_text().split()) if title else ""
    for tag in soup.select(_NOT_CONTENT):
        tag.extract()
    return Page(
        title=heading,
        url=str(link["href"]) if link else None,
        published=published_at(date["content"]) if date else None,
        markup=markup,
        text=page_to_text(str(soup.select_one("main") or soup)),
    )


def published_at(written: object) -> datetime | None:
    """None if the date cannot be read."""
    try:
        return _MOMENT.validate_python(written) if written else None
    except ValidationError:
        return None
