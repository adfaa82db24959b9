"""Text as strangers write it."""

import html
import re
from html.parser import HTMLParser

# No character has such a number, and Python refuses to read one of thousands of digits.
_OVERLONG_REFERENCE = re.compile(r"&#\d{12,};?")
# On broken tags, the parser of older Pythons raises or takes quadratic time.
_OPENS_NO_TAG = re.compile(
    r"""<(?!/?[a-zA-Z][a-zA-Z0-9]*(?:\s+[\w:-]+(?:=(?:"[^<"]*"|'[^<']*'|[^\s<>"'=]+))?)*\s*/?>)"""
)
_NOT_WORDS = re.compile(r"https?://\S*|[@#]\S+")
_BREAKS = {"br": "\n", "li": "\n", "div": "\n"} | dict.fromkeys(
    ["p", "blockquote", "pre", "ul", "ol", "h1", "h2", "h3", "h4", "h5", "h6"], "\n\n"
)


def unescape(text: str) -> str:
    """Turns HTML's character references, such as `&amp;`, into their characters."""
    return html.unescape(_without_overlong_references(text))


def has_words(text: str) -> bool:
    """Whether there is more to it than links, handles, hashtags and signs."""
    return any(map(str.isalnum, _NOT_WORDS.sub("", text)))


def html_to_text(markup: str, hidden_class: str | None = None) -> str:
    """A post's HTML as it reads, without the elements of the given class."""
    reader = _TextOfHtml(hidden_class)
    reader.feed(_OPENS_NO_TAG.sub("&lt;", _without_overlong_references(markup)))
    reader.close()
    return re.sub(r"\n{3,}", "\n\n", "".join(reader.parts)).strip()


def _without_overlong_references(text: str) -> str:
    return _OVERLONG_REFERENCE.sub("\N{REPLACEMENT CHARACTER}", text)


class _TextOfHtml(HTMLParser):
    def __init__(self, hidden_class: str | None) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._hidden_class = hidden_class
        self._hidden: list[str] = []
        """The open element that hides its text, once more for each of its kind inside it."""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        hides = tag in ("script", "style") or self._hidden_class in (dict(attrs).get("class") or "").split()
        if tag in self._hidden[:1] or (hides and not self._hidden and tag not in ("br", "img")):
            self._hidden.append(tag)
        self.handle_data(_BREAKS.get(tag, ""))

    def handle_endtag(self, tag: str) -> None:
        if tag in self._hidden[:1]:
            self._hidden.pop()
        if tag not in ("br", "li"):
            self.handle_data(_BREAKS.get(tag, ""))

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self.parts.append(data)
