"""Words and their stems. The stemmer is Snowball's for English, from tantivy."""

import re
from functools import lru_cache

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

# In scripts that are written without spaces, each character counts as a word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
# Stored indexes hold its terms, so a change needs a new index format.
ANALYZER = (
    TextAnalyzerBuilder(Tokenizer.regex(rf"[{_UNSPACED}]|[\w--[{_UNSPACED}_]]+"))
    .filter(Filter.remove_long(64))
    .filter(Filter.lowercase())
    .filter(Filter.ascii_fold())
    .filter(Filter.stopword("english"))
    .filter(Filter.stemmer("english"))
    .build()
)
_STEMMER = TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.stemmer("english")).build()
_WORDS_OF_A_SUBJECT = 2
_FILLER = frozenset(
    re.findall(
        r"\w+",
        "a about after all also an and any are as at be been before but by can could did do does for from "
        "had has have he her his how i if in into is it its just more my now of on or our s she so than that "
        "the their them there these they this those to was we were what when which who will with would you",
    )
)


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def keywords(text: str) -> list[str]:
    return [word for word in dict.fromkeys(words(text)) if word not in _FILLER]


def stems(text: str) -> set[str]:
    return set(_STEMMER.analyze(" ".join(keywords(text))))


def share_a_subject(one: str, other: str) -> bool:
    return len(stems(one) & stems(other)) >= _WORDS_OF_A_SUBJECT


@lru_cache(4096)
def are_alike(one: str, other: str) -> bool:
    """Whether two claims may be wordings of one: half of the shorter one's stems are in the other."""
    first, second = stems(one), stems(other)
    return first == second or len(first & second) >= max(
        _WORDS_OF_A_SUBJECT, min(len(first), len(second)) / 2
    )


def search_terms(text: str) -> list[str]:
    """The distinct terms that BM25 indexes."""
    return sorted(set(ANALYZER.analyze(text)))
