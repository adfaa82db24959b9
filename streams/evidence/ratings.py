"""Reads a publisher's rating as true or false. A rating with any reservation is neither."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import Literal

from streams.evidence import rating_words

Rating = Literal["true", "false"]

_LONGEST_VERDICT = 120
_EMOJI = re.compile("[\u2600-\u27bf\u2b00-\u2bff\U0001f000-\U0001faff]+")
# Slugs leave out accents. The rest are invisible: direction marks, joiners and the styles of an emoji.
_IGNORED = re.compile('[\u0300-\u036f\u200b-\u200f\u202a-\u202e\ufe0e\ufe0f\ufeff"“”„«»「」*#¡]')
_BREAK = re.compile(rf"(?:[.,](?!\d)|[!:;。।،、()\[\]【】–—\n]|(?<= )-|-(?= )|{_EMOJI.pattern})")
_HYPHEN = re.compile(r"(?<=\w)-|-(?!\d)")
_BETWEEN_RATINGS = re.compile(r" [/|] ")


def _spelling(words: str) -> str:
    plain = _IGNORED.sub("", unicodedata.normalize("NFKD", words.upper().casefold()))
    plain = re.sub("[❓❔]", "?", unicodedata.normalize("NFC", plain)).replace("’", "'")
    plain = plain.replace("isn't", "is not")
    return re.sub(r"[^\S\n]+|_", " ", plain).strip()


def _words(spelling: str) -> str:
    return " ".join(_HYPHEN.sub(" ", _BREAK.sub(" ", spelling)).split()).strip("'‘")


def _key(spelling: str) -> str:
    """The same for `Pants on Fire!`, `pants-on-fire` and `PantsOnFire`. A lone emoji is its own key."""
    return _words(spelling).replace(" ", "") or spelling


def _listed(*lists: Mapping[str, str]) -> list[str]:
    return [_spelling(each) for listed in lists for words in listed.values() for each in words.split(",")]


def _any_of(*lists: Mapping[str, str]) -> str:
    """Chinese, Japanese and Korean words are found inside others, because no space marks their end."""
    words = sorted(_listed(*lists), key=len, reverse=True)
    return "|".join(re.escape(w) if w >= "\u3000" else rf"(?<!\w){re.escape(w)}(?!\w)" for w in words)


_RATINGS: dict[str, Rating] = {
    **{_key(words): "false" for words in _listed(rating_words.FALSE)},
    **{_key(words): "true" for words in _listed(rating_words.TRUE, rating_words.TRUTH)},
}
_TRUTH = set(map(_key, _listed(rating_words.TRUTH)))
_HEADING = re.compile(rf"\W*(?:[\w']+ ){{0,3}}(?:{_any_of(rating_words.HEADINGS)}) ?[:–—-]\s*")
_SUBJECT = re.compile(rf"(?:{rating_words.ENGLISH_SUBJECT}|{_any_of(rating_words.SUBJECTS)}) ?")
_EMPHASIS = re.compile(rf"(?:{_any_of(rating_words.EMPHASIS)}) ?")
_RESERVATION = re.compile(_any_of(rating_words.CONTRASTS, rating_words.MIXED))
_CONDITION = re.compile(_any_of(rating_words.CONDITIONS))
_DENIAL = re.compile(rf"{_any_of(rating_words.FALSE)}|[❌❎✖🚫]")
_PARTLY_TRUE = re.compile(r"\b(?:partly|partially|half|mostly)[ -](?:true|false|correct|right|accurate)")
_FALSE_THAT = re.compile(r"it(?: is|'s) (?:false|incorrect|wrong|untrue|not true) (?:to say|to claim|that) ")
_CLAIM_IS_FALSE = re.compile(r"[.!] (?:(?:hence|so),? )?(?:the |this )?claim is (?:false|fake)[.!]*$")


def read_rating(words: str | None, further: Mapping[str, Rating] = MappingProxyType({})) -> Rating | None:
    """None if the rating is mixed or not understood. `further` are the operator's ratings, which win."""
    spelling = _spelling(words or "")
    own = {_key(_spelling(name)): rating for name, rating in further.items() if _spelling(name)}
    if rating := own.get(_key(spelling)):
        return rating
    ratings = {_read_one(part, own) for part in _BETWEEN_RATINGS.split(spelling)}
    return ratings.pop() if len(ratings) == 1 else None


def _read_one(spelling: str, own: Mapping[str, Rating]) -> Rating | None:
    spelling = _after(_HEADING, spelling)
    splits = list(_splits(spelling))
    for verdict, rest in splits:
        if rating := _look_up(verdict, own):
            # The sentence after "Mostly false" has the reservations that the operator has accepted.
            is_plain = _look_up(verdict, _RATINGS) == rating
            stands = _stands(rating, verdict, rest) if is_plain else not _opens_with_reservation(rest)
            return rating if stands else None
    for verdict, rest in splits:
        if rating := _look_up(verdict, _RATINGS):
            return rating if _stands(rating, verdict, rest) else None
    says_false = _FALSE_THAT.match(spelling) or _CLAIM_IS_FALSE.search(spelling)
    return "false" if says_false and not _is_qualified(spelling) and not _names("true", spelling) else None


def _splits(spelling: str) -> Iterator[tuple[str, str]]:
    """Each way to read it as a verdict and what follows, with the longest verdict first."""
    yield spelling, ""
    for mark in reversed(list(_BREAK.finditer(spelling, 0, _LONGEST_VERDICT))):
        if _words(verdict := spelling[: mark.start()]):
            yield verdict, spelling[mark.start() :]


def _look_up(verdict: str, ratings: Mapping[str, Rating]) -> Rating | None:
    """`This claim is totally false` is `false`. Hindi puts the verb last."""
    bare = _after(_EMPHASIS, _after(_SUBJECT, _words(verdict))).removesuffix(" है")
    return ratings.get(_key(verdict)) or ratings.get(_key(bare))


def _stands(rating: Rating, verdict: str, rest: str) -> bool:
    """Whether what follows the verdict only explains it."""
    if _opens_with_reservation(rest) or _PARTLY_TRUE.search(rest):
        return False
    if rating == "false":
        # A later "but" is nearly always part of the correction: "The photo is not from Rome but from Oslo."
        return not _names("true", rest)
    if _DENIAL.search(rest) or _DENIAL.search("".join(_EMOJI.findall(verdict))):
        return False
    # "True, in cash terms" limits the verdict, and "Truth: ..." introduces a correction.
    may_go_on = not rest.lstrip().startswith((",", "،", "、")) and _key(verdict) not in _TRUTH
    return not _words(rest) or (may_go_on and not _is_qualified(rest))


def _opens_with_reservation(rest: str) -> bool:
    # A new sentence may begin with "If" or "In" and only explain.
    is_same_sentence = not rest.lstrip().startswith((".", "!", "。", "।"))
    words = _words(rest)
    return bool(
        _RESERVATION.match(words) or (is_same_sentence and _CONDITION.match(words)) or "?" in rest[-1:]
    )


def _is_qualified(spelling: str) -> bool:
    return bool(_RESERVATION.search(_words(spelling)))


def _names(rating: Rating, spelling: str) -> bool:
    """Whether some clause is that rating, as in `False: the date. True: the place.`"""
    return any(_look_up(clause, _RATINGS) == rating for clause in _BREAK.split(spelling))


def _after(opening: re.Pattern[str], spelling: str) -> str:
    found = opening.match(spelling)
    return spelling[found.end() :] if found else spelling
