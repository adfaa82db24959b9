"""What follows from the fact-checks that cover a post, and from the post's stance on each."""

from collections.abc import Sequence
from typing import NamedTuple

from streams.core.evidence import CLAIM_CHARACTERS, DISMISSED, LISTED_IMAGE, FactCheck, Match, Stance
from streams.core.verdict import Citation, Step
from streams.evidence.matching.matcher import ClaimMatch
from streams.evidence.photos import PhotoMatch
from streams.evidence.ratings import Rating, read_rating
from streams.ragar.reasoner import Conclusion, DetailedStance
from streams.text.words import are_alike, share_a_subject

_MAX_CHARACTERS = 500
_WHAT_IS_UNCLEAR: dict[DetailedStance, str] = {
    "does_not_assert": "The post is on the same subject, but it is unclear whether it makes this claim.",
    "doubts": "It is unclear whether the author means this claim, or mocks, questions or only reports it.",
    "unknown_language": "The post's stance is unclear: its language is not plain, or no model reads it.",
    "another_day": "The post is much newer than the review, so it is unclear whether it means that event.",
}
_STANCES: dict[DetailedStance, Stance] = {
    "asserts": "spreads",
    "asserts_more": "spreads",
    "disputes": "disputes",
}


class KnownClaim(NamedTuple):
    found: ClaimMatch
    detail: DetailedStance
    rating: Rating | None

    @property
    def stance(self) -> Stance:
        return _STANCES.get(self.detail, "unclear")

    @property
    def is_dismissed(self) -> bool:
        return self.found.fact_check.is_own and self.found.fact_check.rating == DISMISSED

    @property
    def match(self) -> Match:
        says_more = self.stance == "spreads" and not (
            self.detail == "asserts" and self.found.excerpt.is_whole_post
        )
        return self.found.as_match(self.stance).model_copy(update={"says_more": says_more})

    @property
    def step(self) -> Step:
        """The quote is the rating: the fact-check's `claim` is only the rumour."""
        check = self.found.fact_check
        title, rating = check.title[:_MAX_CHARACTERS], (check.rating or "")[:_MAX_CHARACTERS]
        return Step(
            question="Has a fact-checker reviewed this claim?",
            answer=_review(check),
            citations=(Citation(document_id=check.id, url=check.url, title=title, quote=rating),),
        )

    def shares_words_with(self, other: KnownClaim) -> bool:
        return self.found.excerpt.overlaps(other.found.excerpt)


def is_cleared(check: FactCheck) -> bool:
    """Moderators found its claim true or harmless. It settles posts that spread it, and queues no other."""
    return check.is_own and read_rating(check.rating, {}) != "false"


def without_outranked(known: Sequence[KnownClaim]) -> list[KnownClaim]:
    """The platform's own fact-checks come first, and replace those that rate the same claim otherwise."""
    own = [claim for claim in known if claim.found.fact_check.is_own]
    others = (claim for claim in known if not claim.found.fact_check.is_own)
    return own + [claim for claim in others if not any(_contradicts(claim, each) for each in own)]


def conclude_from_ratings(known: Sequence[KnownClaim]) -> tuple[Conclusion, list[KnownClaim]] | None:
    """The conclusion and the claims that it rests on. None, if the other evidence has to decide.

    `known` is best first.
    """
    if rated := [claim for place, claim in enumerate(known) if _gets_rating(claim, known[:place])]:
        rated = [claim for claim in rated if not claim.is_dismissed] or rated
        conclusion = _follow_ratings(rated)
        if conclusion.label in {"supported", "low_risk"} and (others := _unclear_elsewhere(known, rated)):
            return explain_no_verdict(others[0]), others[:1]
        return conclusion, rated
    disputed = [claim for claim in known if claim.stance == "disputes" and claim.rating == "false"]
    if disputed and not any(_needs_review(claim, disputed) for claim in known):
        explanation = f"The post argues against a false claim. {_review(disputed[0].found.fact_check)}"
        return Conclusion("low_risk", explanation, "disputes_claim"), disputed[:1]
    # Other evidence could refute the words, although the author may not mean them.
    if unread := [
        claim for claim in known if claim.stance == "unclear" and claim.detail != "does_not_assert"
    ]:
        return explain_no_verdict(unread[0]), unread[:1]
    return None


def explain_no_verdict(claim: KnownClaim) -> Conclusion:
    """Tells a moderator why a match gave no verdict."""
    review = _review(claim.found.fact_check)
    if claim.stance == "unclear":
        return Conclusion("unverified", f"{review} {_WHAT_IS_UNCLEAR[claim.detail]}", "unclear_stance")
    if not claim.found.trusted:
        return Conclusion("unverified", f"{review} It is not in trusted_publishers.", "untrusted_publisher")
    if claim.stance == "disputes":
        why = "The post disputes it."
    else:
        why = (
            "The post says more than that."
            if claim.rating == "true" or claim.is_dismissed
            else "It gives no rating."
        )
    return Conclusion("unverified", f"{review} {why}", "too_little_evidence")


def explain_photo(photo: PhotoMatch) -> Conclusion:
    check = photo.fact_check
    if check.claim == LISTED_IMAGE:
        explanation = f"{check.publisher} has a PDQ hash that matches an image: {photo.pdq}."
    else:
        explanation = f"An image shows a fact-checked picture. {_review(check)} "
        explanation += "The post may use it to say something else."
    return Conclusion("unverified", explanation, "known_photo")


def _contradicts(published: KnownClaim, own: KnownClaim) -> bool:
    """A publisher's review of the opposite claim agrees with ours if it has the other rating."""
    is_opposite = {published.stance, own.stance} == {"spreads", "disputes"}
    agrees = published.rating and own.rating and (published.rating == own.rating) != is_opposite
    wordings = published.found.fact_check.claim, own.found.fact_check.claim
    return not agrees and published.shares_words_with(own) and are_alike(*wordings)


def _gets_rating(claim: KnownClaim, better: Sequence[KnownClaim]) -> bool:
    # A post that adds to a false claim is still false. One that adds to a true claim may not be true.
    is_harmless = claim.rating == "true" or claim.is_dismissed
    spreads = claim.detail == "asserts" or (claim.detail == "asserts_more" and not is_harmless)
    # Publishers word one rumour in many ways. The closest wording is the best guide to the stance.
    is_overruled = any(
        other.detail in {"disputes", "doubts"}
        and other.rating == claim.rating
        and other.found.trusted
        and other.shares_words_with(claim)
        for other in better
    )
    return (
        spreads
        and claim.found.trusted
        and bool((claim.found.fact_check.rating or "").strip())
        and not is_overruled
    )


def _unclear_elsewhere(known: Sequence[KnownClaim], rated: Sequence[KnownClaim]) -> list[KnownClaim]:
    """A true claim does not excuse a false one in another part of the post."""
    unclear = (claim for claim in known if claim.stance == "unclear" and claim.rating == "false")
    return [claim for claim in unclear if not any(map(claim.shares_words_with, rated))]


def _needs_review(claim: KnownClaim, disputed: Sequence[KnownClaim]) -> bool:
    """Disputing one claim does not excuse another elsewhere in the post."""
    if claim.stance == "unclear":
        return not any(
            claim.shares_words_with(other)
            and share_a_subject(claim.found.fact_check.claim, other.found.fact_check.claim)
            for other in disputed
        )
    return claim.stance == "spreads" and claim.rating != "true"


def _follow_ratings(rated: Sequence[KnownClaim]) -> Conclusion:
    """The publishers' verdict, if it is clear and they agree."""
    said = " ".join(claim.step.answer for claim in rated)
    ratings = {claim.rating for claim in rated}
    if rated[0].is_dismissed:
        return Conclusion("low_risk", said, "dismissed")
    if None in ratings:
        return Conclusion("unverified", f"{said} That is no plain true or false.", "unclear_rating")
    if len(ratings) > 1:
        return Conclusion("unverified", f"{said} The ratings disagree.", "conflicting_evidence")
    return Conclusion("supported" if ratings == {"true"} else "refuted", said)


def _review(check: FactCheck) -> str:
    publisher, claim = (check.publisher or "A fact-check")[:_MAX_CHARACTERS], check.claim[:CLAIM_CHARACTERS]
    if not (check.rating or "").strip():
        return f"{publisher} reviews “{claim}”."
    return f"{publisher} rates “{claim}” as “{(check.rating or '')[:_MAX_CHARACTERS]}”."
