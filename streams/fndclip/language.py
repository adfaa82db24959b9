"""Which language a text is plainly in. A post's own `lang` is whatever its client says, so it is not used."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

import pycld2

from streams.core.failures import Refusal
from streams.fndclip.preprocess import clean
from streams.intake.language import detect

# In Latin script, the detector takes shorter phrases such as "crab croissant" for all sorts of languages.
_LEAST_LATIN_BYTES, _LEAST_OTHER_BYTES = 32, 12
_SHARE_OF_A_TEXT = 20
_SHARE_OF_TRAINING = 0.1
_HASHTAG = re.compile(r"#[A-Za-z0-9_]+")


def languages_of(text: str) -> list[str]:
    """The languages that make up a good part of the text, the main one first. Empty if it is not plain."""
    words = _HASHTAG.sub(" ", clean(text))
    is_latin = bool(re.search("[A-Za-z]", words))
    size, shares = detect(words, best_effort=not is_latin)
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


def _iso(code: str) -> str:
    return {"iw": "he", "jw": "jv"}.get(code, code.split("-")[0])
