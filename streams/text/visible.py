"""A text as a reader sees it, whatever was done to hide it from a machine."""

import unicodedata

import regex
from ftfy.fixes import fix_surrogates, unescape_html

from streams.text.lookalikes import plain_letters, signs_as_letters
from streams.text.normalize import with_hashtags_as_words

# Letters and symbols that are drawn as a space.
_BLANK = regex.compile("[\u2800\u3164\uffa0\u115f\u1160]")
# No language stacks so many marks, and normalising a long run of them takes quadratic time.
_PILED_MARKS = regex.compile(r"\p{M}{8,}")
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}+")
# Real accents have been joined to their letters by now.
_STRAY_MARKS = regex.compile(r"(?<=\p{Latin})\p{Mn}+")
_SYMBOL = r"[[\p{So}\p{Emoji_Modifier}]--[°]]"
_SYMBOLS = regex.compile(rf"{_SYMBOL}+", regex.V1)
_SYMBOLS_BETWEEN_WORDS = regex.compile(rf"(?<=\w) *+(?:{_SYMBOL} *+)++(?=\w)", regex.V1)
_SPELLED_OUT = regex.compile(r"\b[a-zA-Z]([ .*_-])(?:[a-zA-Z]\1){2,}[a-zA-Z]\b")
_LONG_RUN_OF_SIGNS = regex.compile(r"(\W{8})\W{8,}(\W{4})")
_SHOUTED = regex.compile(r"\b\p{Lu}{2,}+(?:[ ,'’]++\p{Lu}++\b){2,}")
MOCKING_CASE = regex.compile(r"\b\p{Lu}?+(?:\p{Ll}\p{Lu}){3,}+\p{Ll}?\b")


def visible_text(text: str) -> str:
    """Without links, handles, padding and look-alike letters, and with hashtags as words. Lines stay."""
    text = unescape_html(fix_surrogates(text)).replace("\\n", "\n")
    text = _PILED_MARKS.sub("", _INVISIBLE.sub("", _BLANK.sub(" ", text)))
    text = _STRAY_MARKS.sub("", unicodedata.normalize("NFKC", text))
    text = plain_letters(with_hashtags_as_words(signs_as_letters(text)))
    text = _SPELLED_OUT.sub(lambda word: word[0].replace(word[1], ""), text)
    lines = (" ".join(line.split()) for line in _SYMBOLS_BETWEEN_WORDS.sub(" ", text).splitlines())
    return _LONG_RUN_OF_SIGNS.sub(r"\1\2", "\n".join(filter(None, lines)))


def search_text(visible: str) -> str:
    """A visible text on one line, without emoji or shouting, which mislead a sentence encoder."""
    visible = visible.lower() if MOCKING_CASE.search(visible) else visible
    return _SHOUTED.sub(lambda words: words[0].capitalize(), " ".join(_SYMBOLS.sub(" ", visible).split()))
