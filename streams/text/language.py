"""Detects languages with CLD2. A post's own `lang` is not reliable, so it is not used."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

import pycld2

from streams.core.failures import Refusal
from streams.text.normalize import fndclip_text

# In Latin script, the detector takes shorter phrases such as "crab croissant" for all sorts of languages.
_LEAST_LATIN_BYTES, _LEAST_OTHER_BYTES = 32, 12
_SHARE_OF_A_TEXT = 20
_SHARE_OF_TRAINING = 0.1
_HASHTAG = re.compile(r"#[A-Za-z0-9_]+")


def languages_of(text: str) -> list[str]:
    """The text's languages, the main one first; empty if unsure. Stored bundles depend on this."""
    words = _HASHTAG.sub(" ", fndclip_text(text))
    is_latin = bool(re.search("[A-Za-z]", words))
    size, shares = _detect(words, best_effort=not is_latin)
    if size < (_LEAST_LATIN_BYTES if is_latin else _LEAST_OTHER_BYTES):
        return []
    codes = [_iso(code) for code, share in shares if share >= _SHARE_OF_A_TEXT]
    return [code for code in codes if code != "un"]


def is_foreign(text: str, known: Collection[str]) -> bool:
    found = languages_of(text) if known else []
    return bool(found) and not any(language in known for language in found)


def main_languages(texts: Iterable[str]) -> tuple[str, ...]:
    """Those that a tenth or more of the texts are in."""
    counts = Counter(found[0] for text in texts if (found := languages_of(text)))
    return tuple(code for code, count in counts.most_common() if count >= _SHARE_OF_TRAINING * counts.total())


def check_languages(codes: Collection[str], main: Collection[str]) -> None:
    """A wrong code would leave every post unscored."""
    if unknown := set(codes) - {_iso(code) for _, code in pycld2.LANGUAGES}:
        raise Refusal(f"{min(unknown)!r} is not a language code, such as en, es or zh")
    if codes and main and set(codes).isdisjoint(main):
        raise Refusal(f"the posts are in {', '.join(main)}, which --language leaves out")


def is_english(text: str) -> bool:
    """A text too short to tell counts as English."""
    return all(code == "en" for code, _ in _detect(text)[1][:1])


def likely_language(text: str) -> str | None:
    """The best guess, even for a text that is too short to be sure of."""
    return next((_iso(code) for code, _ in _detect(text, best_effort=True)[1] if code != "un"), None)


def _detect(text: str, best_effort: bool = False) -> tuple[int, list[tuple[str, int]]]:
    """The bytes examined, and each language's code and percentage if CLD2 is sure."""
    # CLD2 rejects some characters that are not printable.
    printable = "".join(filter(str.isprintable, text))
    reliable, size, found = pycld2.detect(printable, isPlainText=True, bestEffort=best_effort)
    return size, [(code, share) for _, code, share, _ in found if reliable]


def _iso(code: str) -> str:
    return {"iw": "he", "jw": "jv"}.get(code, code.split("-")[0])
