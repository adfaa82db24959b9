"""Removes links, handles and hashtags from a post. Each reader of posts has its own variant."""

import re

from streams.text.html import unescape

_URL = r"https?://\S*"
_LINK = rf"{_URL}|pic\.twitter\.com/\S*"
_NOT_WORDS = re.compile(rf"{_URL}|[@#]\S+")
_NOT_FOR_MODEL = re.compile(rf"{_URL}|(?<![A-Za-z0-9])@[A-Za-z0-9_]+:?|\\n|[\x00-\x1f\x7f-\x9f]")
_NOT_FOR_SEARCH = re.compile(rf"{_LINK}|(?:^RT +)?@\w+:?")
_ATTRIBUTION = re.compile(rf"^\s*(?:RT\s+@\w+:?\s*)+|^\s*(?:@\w+\s+)+(?=[A-Z])|\bvia @\w+|{_LINK}|\ufe0f")
_HASHTAG = re.compile(r"#(\w+)")
_RUN_TOGETHER = re.compile(r"[a-z]{12,60}|[A-Z]{12,60}")
_LETTERS_OF_A_WORD = 3.5
_WORD_START = re.compile(r"_|(?<=[a-z])(?=[A-Z\d])|(?<=[A-Z\d])(?=[A-Z][a-z])")


def has_words(text: str) -> bool:
    """Whether there is more to it than links, handles, hashtags and signs."""
    return any(map(str.isalnum, _NOT_WORDS.sub("", text)))


def fndclip_text(text: str) -> str:
    """Without links and handles. Stored bundles were trained on this, so it must not change."""
    return " ".join(_NOT_FOR_MODEL.sub(" ", unescape(text)).split())


def with_hashtags_as_words(text: str) -> str:
    """Also without links, handles and a retweet mark."""
    return _HASHTAG.sub(lambda tag: f" {_words_of_hashtag(tag[1])}", _NOT_FOR_SEARCH.sub(" ", text))


def _words_of_hashtag(tag: str) -> str:
    """Capitals show where its words start. Without them, an English dictionary does, if it fits well."""
    if not _RUN_TOGETHER.fullmatch(tag):
        return _WORD_START.sub(" ", tag)
    import wordninja  # Slow to import.

    words = wordninja.split(tag)
    return " ".join(words) if len(tag) / len(words) >= _LETTERS_OF_A_WORD else tag


def without_attribution(text: str) -> str:
    """Without links, retweet marks and reply handles. A handle inside a claim stays."""
    return _ATTRIBUTION.sub(" ", text)
