"""When the judge's readings amount to a verdict. Refuting takes more than supporting."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import NamedTuple

from streams.core.verdict import Citation
from streams.ragar.cues import casts_doubt, is_negated, names
from streams.ragar.reasoner import Answer, Claim, Conclusion, inconclusive
from streams.text.sentences import sentences
from streams.text.words import stems

# Levels of `Relevance`. The judge finds contradictions in texts about other things, so those must be close.
ON_THE_SUBJECT = 5
_CLOSE = 8
_FADING = 5
_PLAUSIBLE = 1 / 3

_ROUNDING = 0.03
_QUANTITY = re.compile(r"(?<![\d.,])(?!(?:1\d|20)\d\d\b)\d+(?:,\d{3})*(?:\.\d+)?")
_NOW = re.compile(
    r"\b(?:today|tonight|yesterday|right now|this (?:morning|evening|week)|ha(?:s|ve) just)\b", re.I
)
_SAME_EVENT = timedelta(days=14)
_PARTICULAR = 5
_PHOTO_SHOWS = re.compile(r"^(?:\w+ ){0,2}(?:photo|photograph|picture|image)s? (?:shows?|depicts?) ", re.I)
_SPEAKER = re.compile(r"\b([A-Z]\w+) (?:said|says|claim(?:s|ed)|tweeted|wrote)\b")
_ASIDE = re.compile(r"[:;,()\[\]|—–❌🚫]| - |\b(?:FAKE|FALSE|HOAX|MYTH|DEBUNKED)\b")


class Judgement(NamedTuple):
    supports: float
    refutes: float


@dataclass(frozen=True)
class Thresholds:
    """The least odds for the claim that support it, and the least odds against it that refute it."""

    support: float
    refute: float


def weigh(alone: Mapping[Answer, Judgement], together: Judgement, thresholds: Thresholds) -> Conclusion:
    """The verdict from each quote read alone, and from all of them read as one text."""
    # A quote counts for less the further it is from the point.
    closest = max(pair.merit for pair in alone)
    weights = {pair: math.exp((pair.merit - closest) / _FADING) for pair in alone}
    pros = {pair: weights[pair] * alone[pair].supports for pair in alone}
    cons = {pair: weights[pair] * alone[pair].refutes for pair in alone}
    for_it, against = max(pros, key=pros.__getitem__), max(cons, key=cons.__getitem__)
    pro, con = pros[for_it], cons[against]
    if min(pro, con) >= _PLAUSIBLE:
        sides = f"For: {_source(for_it)} Against: {_source(against)}"
        return Conclusion("unverified", f"The sources conflict. {sides}", "conflicting_evidence")

    odds = math.sqrt((pro * together.supports + 1e-12) / (con * together.refutes + 1e-12))
    if odds >= thresholds.support and max(pro, together.supports) >= _PLAUSIBLE:
        return Conclusion("supported", f"Confirmed by {_source(for_it)}")
    if 1 / odds >= thresholds.refute and max(con, together.refutes) >= _PLAUSIBLE and closest >= _CLOSE:
        return Conclusion("refuted", f"Contradicted by {_source(against)}")
    return inconclusive("The evidence is related, but does not settle it.")


def doubt_about_refuting(claim: Claim, evidence: str, disbelieves: bool) -> str | None:
    """Tests a refutation for the mistakes that the judge is known to make."""
    # The judge follows "the story that X is false", but not a denial set apart, as in "X. Fake!"
    post, main = claim.post.words, max(parts_of(claim.text), key=len)
    if disbelieves or casts_doubt(post, main) or is_negated(post) > is_negated(claim.text):
        return "the post may itself be denying it"
    if (named := stems(" ".join(names(claim.text)))) and not named & stems(evidence):
        return "it names none of the claim's people or places"
    if (speaker := _SPEAKER.search(claim.text)) and not stems(speaker[1]) <= stems(evidence):
        return "the post only reports what someone said"
    found = _quantities(evidence)
    if any(math.isclose(n, m, rel_tol=_ROUNDING) for n in _quantities(claim.text) - found for m in found):
        return "the post may only have rounded a figure"
    return None


def parts_of(text: str) -> list[str]:
    """Its sentences, cut again wherever an aside may begin."""
    return [part for sentence in sentences(text) for part in _ASIDE.split(sentence)]


def scene_of(reviewed: str) -> str:
    """X, of "a photo shows X": a post that says X beside a photo claims as much.

    Not for a scene of few words, such as "a flood in Venice", which many true photos show.
    """
    scene = _PHOTO_SHOWS.sub("", reviewed)
    return scene if len(stems(scene)) >= _PARTICULAR else reviewed


def is_of_another_day(post: str, day: date | None, reviewed: datetime | None) -> bool:
    """What was false of its "today" may have come true since. The stance model sees no dates."""
    return bool(day and reviewed and _NOW.search(post) and day - reviewed.date() > _SAME_EVENT)


def as_read(citations: Sequence[Citation]) -> str:
    """Quotes as the models read them. Many mean nothing without their title."""
    parts = (part for cited in citations for part in (_ended(cited.title, ":"), _ended(cited.quote, ".")))
    return " ".join(filter(None, parts))


def _ended(text: str, mark: str) -> str:
    text = " ".join(text.split())
    return text if not text or re.search(r"[.?!:]\W*$", text) else text + mark


def _quantities(text: str) -> set[float]:
    """Its numbers, other than years."""
    return {float(number.replace(",", "")) for number in _QUANTITY.findall(text)}


def _source(pair: Answer) -> str:
    return f"“{' '.join(pair.citation.quote.split())}” ({pair.citation.title or pair.citation.document_id})."
