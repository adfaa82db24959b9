"""Claims that fact-checkers have reviewed already."""

import re
from collections.abc import Sequence
from datetime import timedelta

from streams.core.evidence import FactCheck
from streams.core.verdict import Citation, Step
from streams.evidence.ratings import read_rating
from streams.ragar.cues import casts_doubt, is_negated, is_question
from streams.ragar.reasoner import Claim, Conclusion, Reasoner
from streams.text.sentences import sentences
from streams.text.words import keywords

_MAX_CHARACTERS = 500
_NOW = re.compile(
    r"\b(?:today|tonight|yesterday|right now|this (?:morning|evening|week)|ha(?:s|ve) just)\b", re.I
)
_SAME_EVENT = timedelta(days=14)


async def rated_claims(claim: Claim, covering: Sequence[FactCheck], reasoner: Reasoner) -> list[FactCheck]:
    """The rated fact-checks whose claim the post itself puts forward."""
    rated = [check for check in covering if (check.rating or "").strip()]
    candidates = [c for c in rated if not (_disputes(claim, c) or _is_of_another_day(claim, c))][:3]
    stances = await reasoner.stances(claim, candidates) if candidates else []
    # A post that adds to a false claim is still false. One that adds to a true claim may not be true.
    return [
        check
        for check, stance in zip(candidates, stances, strict=True)
        if stance == "asserts" or (stance == "asserts_more" and read_rating(check.rating) != "true")
    ]


def _disputes(claim: Claim, check: FactCheck) -> bool:
    """Whether the wording shows that the post debunks, questions or negates the reviewed claim."""
    reviewed = set(keywords(check.claim))
    nearest = max(sentences(claim.post.words) or [claim.text], key=lambda s: len(reviewed & set(keywords(s))))
    return (
        casts_doubt(claim.post.words, check.claim)
        or is_question(nearest)
        or is_negated(nearest) != is_negated(check.claim)
    )


def _is_of_another_day(claim: Claim, check: FactCheck) -> bool:
    """What was false of its "today" may have come true since."""
    if not (claim.post.day and check.published and _NOW.search(claim.text)):
        return False
    return claim.post.day - check.published.date() > _SAME_EVENT


def follow_ratings(checks: Sequence[FactCheck]) -> tuple[Conclusion, tuple[Step, ...]]:
    """The publishers' verdict, if it is clear and they agree."""
    steps = tuple(map(_step, checks))
    said = " ".join(step.answer for step in steps)
    ratings = {read_rating(check.rating) for check in checks}
    if None in ratings:
        return Conclusion("unverified", f"{said} That is no plain true or false.", "unclear_rating"), steps
    if len(ratings) > 1:
        return Conclusion("unverified", f"{said} The ratings disagree.", "conflicting_evidence"), steps
    return Conclusion("supported" if ratings == {"true"} else "refuted", said), steps


def _step(check: FactCheck) -> Step:
    """The quote is the rating: the fact-check's `claim` is only the rumour."""
    rating = (check.rating or "")[:_MAX_CHARACTERS]
    return Step(
        question="Has a fact-checker reviewed this claim?",
        answer=f"{check.publisher or 'A fact-check'} rates “{check.claim[:_MAX_CHARACTERS]}” as “{rating}”.",
        citations=(
            Citation(document_id=check.id, url=check.url, title=check.title[:_MAX_CHARACTERS], quote=rating),
        ),
    )
