"""Undoes the spellings that a person reads without effort and a tokenizer does not."""

import unicodedata
from functools import cache

import regex

# Alphabets whose letters can pass for Latin ones. Those of Arabic or Hindi only resemble them in isolation.
_ALPHABETS = regex.compile(r"[\p{Latin}\p{Cyrillic}\p{Greek}\p{Armenian}\p{Cherokee}\p{Coptic}\p{Lisu}]")
_DECORATED = regex.compile(
    r"LATIN (?:LETTER SMALL CAPITAL|CAPITAL LETTER SMALL CAPITAL) (\w)"
    r"|NEGATIVE (?:SQUARED|CIRCLED) LATIN CAPITAL LETTER (\w)"
)
_DECORATED_BLOCKS = [
    *range(0x250, 0x2B0),
    *range(0x1D00, 0x1D30),
    *range(0xA730, 0xA7B0),
    *range(0x1F150, 0x1F18A),
]
_PLAIN_LETTERS = {
    code: (found[1] or found[2]).lower()
    for code in _DECORATED_BLOCKS
    if (found := _DECORATED.fullmatch(unicodedata.name(chr(code), "")))
}
_WORD = regex.compile(r"\p{L}+")
_LATIN, _CYRILLIC = regex.compile(r"\p{Latin}"), regex.compile(r"\p{Cyrillic}")
_OTHER_LETTER = regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)
# Only between small letters, and among three letters or more, which leaves H1N1, h5n1 and b2b alone.
_WORD_WITH_DIGITS = regex.compile(r"\b(?=(?:\d*+[a-zA-Z]){3})[a-zA-Z]++\d[a-zA-Z\d]*+")
_DIGITS_IN_A_WORD = regex.compile(r"(?<=[a-z]|^[A-Z])[013457](?=[a-z])")
_DIGITS_AS_LETTERS = str.maketrans("013457", "oieast")
# The @ of an email address has a domain after it.
_SIGN_IN_A_WORD = regex.compile(r"(?<=[a-zA-Z])(?:\$(?=[a-z])|@(?=[a-z]++(?![\w-]*\.\w)))")


def signs_as_letters(text: str) -> str:
    return _SIGN_IN_A_WORD.sub(lambda sign: "a" if sign[0] == "@" else "s", text)


def plain_letters(text: str) -> str:
    """Small capitals become ordinary letters, and each word gets the letters of one alphabet."""
    text = _WORD_WITH_DIGITS.sub(_digits_as_letters, text.translate(_PLAIN_LETTERS))
    if not (_OTHER_LETTER.search(text) and _LATIN.search(text)):
        return text
    to_latin, to_cyrillic = _look_alikes()
    is_latin = len(_LATIN.findall(text)) > len(_OTHER_LETTER.findall(text.translate(to_latin)))

    def in_one_alphabet(found: regex.Match[str]) -> str:
        word = found[0]
        if not is_latin and _CYRILLIC.search(word) and not _LATIN.search(word.translate(to_cyrillic)):
            return word.translate(to_cyrillic)
        if (is_latin or _LATIN.search(word)) and not _OTHER_LETTER.search(word.translate(to_latin)):
            return word.translate(to_latin)
        return word

    return _WORD.sub(in_one_alphabet, text)


def _digits_as_letters(word: regex.Match[str]) -> str:
    return _DIGITS_IN_A_WORD.sub(lambda digit: digit[0].translate(_DIGITS_AS_LETTERS), word[0])


@cache
def _look_alikes() -> tuple[dict[int, str], dict[int, str]]:
    """Translation tables to Latin and to Cyrillic letters, from Unicode's list of confusable characters."""
    from confusable_homoglyphs.confusables import confusables_data

    to_latin = {}
    for letter, alikes in confusables_data.items():
        if len(letter) == 1 and _ALPHABETS.match(letter) and _OTHER_LETTER.match(letter):
            for alike in (entry["c"].translate(_PLAIN_LETTERS) for entry in alikes):
                if len(alike) == 1 and alike.isascii() and alike.isalpha():
                    # The list files every upright stroke under "l".
                    to_latin[ord(letter)] = "I" if alike == "l" and letter.isupper() else alike
    return to_latin, {ord(to_latin[ord(letter)]): letter for letter in "аеорсухАВЕКМНОРСТХ"}
