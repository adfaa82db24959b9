"""Removes links, handles and hashtags from a post. Each reader of posts has its own variant."""

import re
import unicodedata

from streams.text.html import unescape
from streams.text.sentences import spans

_URL = r"https?://\S*"
_LINK = rf"{_URL}|pic\.twitter\.com/\S*"
_NOT_WORDS = re.compile(rf"{_URL}|[@#]\S+")
_NOT_FOR_MODEL = re.compile(rf"{_URL}|(?<![A-Za-z0-9])@[A-Za-z0-9_]+:?|\\n|[\x00-\x1f\x7f-\x9f]")
_NOT_FOR_SEARCH = re.compile(rf"{_LINK}|@\w+")
_ATTRIBUTION = re.compile(rf"^\s*(?:RT\s+@\w+:?\s*)+|^\s*(?:@\w+\s+)+(?=[A-Z])|\bvia @\w+|{_LINK}|\ufe0f")
_HASHTAG = re.compile(r"#(\w+)")
_WORD_START = re.compile(r"_|(?<=[a-z])(?=[A-Z\d])|(?<=[A-Z\d])(?=[A-Z][a-z])")


def has_words(text: str) -> bool:
    """Whether there is more to it than links, handles, hashtags and signs."""
    return any(map(str.isalnum, _NOT_WORDS.sub("", text)))


def fndclip_text(text: str) -> str:
    """Without links and handles. Stored bundles were trained on this, so it must not change."""
    return " ".join(_NOT_FOR_MODEL.sub(" ", unescape(text)).split())


def search_text(text: str) -> str:
    """Without links and handles, and with hashtags split into words."""
    from ftfy.fixes import fix_surrogates, unescape_html  # Slow to import.

    text = unescape_html(fix_surrogates(text))
    # In parts, because normalising a run of combining marks takes quadratic time.
    text = "".join(unicodedata.normalize("NFKC", text[slice(*span)]) for span in spans(text, 500))
    text = _HASHTAG.sub(lambda tag: f" {_WORD_START.sub(' ', tag[1])}", _NOT_FOR_SEARCH.sub(" ", text))
    return " ".join(text.split())


def without_attribution(text: str) -> str:
    """Without links, retweet marks and reply handles. A handle inside a claim stays."""
    return _ATTRIBUTION.sub(" ", text)
