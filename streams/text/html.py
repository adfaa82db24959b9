"""Turns HTML into text."""

import html
import re
from html.parser import HTMLParser

# No character has such a number, and Python refuses to read one of thousands of digits.
_OVERLONG_REFERENCE = re.compile(r"&#\d{12,};?")
# On broken tags, the parser of older Pythons raises or takes quadratic time.
_OPENS_NO_TAG = re.compile(
    r"""<(?!/?[a-zA-Z][a-zA-Z0-9]*(?:\s+[\w:-]+(?:=(?:"[^<"]*"|'[^<']*'|[^\s<>"'=]+))?)*\s*/?>)"""
)


_HEADINGS = ["h1", "h2", "h3", "h4", "h5", "h6"]
# What stands for each element's start tag and end tag.
_POST_BREAKS = {"br": ("\n", ""), "li": ("\n", ""), "div": ("\n", "\n")} | dict.fromkeys(
    ["p", "blockquote", "pre", "ul", "ol", *_HEADINGS], ("\n\n", "\n\n")
)
# In a page a line break is only a space, so blocks need a mark of their own.
_PAGE_BREAKS = {"td": (" ", ""), "th": (" ", "")} | dict.fromkeys(
    ["p", "div", "li", "tr", "br", "blockquote", "pre", "section", "dt", "dd", "figcaption", *_HEADINGS],
    ("\0", "\0"),
)


def unescape(text: str) -> str:
    return html.unescape(_without_overlong_references(text))


def post_to_text(markup: str, hidden_class: str | None = None) -> str:
    """A post's text, without the elements of the given class. Broken tags stay as text."""
    escaped = _OPENS_NO_TAG.sub("&lt;", _without_overlong_references(markup))
    return re.sub(r"\n{3,}", "\n\n", _TextOfHtml(escaped, _POST_BREAKS, hidden_class).text).strip()


def page_to_text(markup: str) -> str:
    """A well-formed page's text, with one paragraph for each block."""
    blocks = _TextOfHtml(markup, _PAGE_BREAKS).text.split("\0")
    return "\n\n".join(filter(None, (" ".join(block.split()) for block in blocks)))


def _without_overlong_references(text: str) -> str:
    return _OVERLONG_REFERENCE.sub("\N{REPLACEMENT CHARACTER}", text)


class _TextOfHtml(HTMLParser):
    def __init__(self, markup: str, breaks: dict[str, tuple[str, str]], hide: str | None = None) -> None:
        super().__init__()
        self._breaks, self._hidden_class, self._parts = breaks, hide, list[str]()
        self._hidden: list[str] = []
        """The open element that hides its text, once for each level of nesting."""
        self.feed(markup)
        self.close()
        self.text = "".join(self._parts)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        hides = tag in ("script", "style") or self._hidden_class in (dict(attrs).get("class") or "").split()
        if tag in self._hidden[:1] or (hides and not self._hidden and tag not in ("br", "img")):
            self._hidden.append(tag)
        self.handle_data(self._breaks.get(tag, ("", ""))[0])

    def handle_endtag(self, tag: str) -> None:
        if tag in self._hidden[:1]:
            self._hidden.pop()
        self.handle_data(self._breaks.get(tag, ("", ""))[1])

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self._parts.append(data)
