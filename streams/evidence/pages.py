"""Reads web pages, and what they say about themselves."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

from pydantic import TypeAdapter, ValidationError

from streams.core.fields import Timestamp

if TYPE_CHECKING:
    from bs4 import BeautifulSoup

_MOMENT: TypeAdapter[datetime] = TypeAdapter(Timestamp)
_NOT_CONTENT = "head, title, script, style, template, noscript, nav, aside, footer, svg, button, [hidden]"
_BLOCKS = "p, div, li, tr, br, h1, h2, h3, h4, h5, h6, blockquote, pre, section, dt, dd, figcaption"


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
    return Page(
        title=" ".join(title.get_text().split()) if title else "",
        url=str(link["href"]) if link else None,
        published=published_at(date["content"]) if date else None,
        markup=markup,
        text=_visible_text(soup),
    )


def published_at(written: object) -> datetime | None:
    """A publisher's date is not ours to correct, so one that cannot be read is left out."""
    try:
        return _MOMENT.validate_python(written) if written else None
    except ValidationError:
        return None


def _visible_text(soup: "BeautifulSoup") -> str:
    for tag in soup.select(_NOT_CONTENT):
        tag.extract()
    for tag in soup.select("td, th"):
        tag.insert(0, " ")
    # A line break in the source is only a space, so the ends of blocks need a mark of their own.
    for tag in soup.select(_BLOCKS):
        tag.insert(0, "\0")
        tag.append("\0")
    blocks = (soup.select_one("main") or soup).get_text().split("\0")
    return "\n\n".join(filter(None, (" ".join(block.split()) for block in blocks)))
