"""Which posts are one claim, and which of them a decision on that claim covers.

Posts are grouped generously, since that only saves a moderator time. They inherit a decision strictly.
"""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from streams.core.events import LabelEvent
from streams.core.evidence import CLAIM_CHARACTERS, DISMISSED, LISTED_IMAGE, Match
from streams.core.fields import digest
from streams.queue.decision import DecisionLabel, ModeratorDecision
from streams.text.normalize import without_attribution
from streams.text.words import are_alike, words

RATINGS: dict[DecisionLabel, str] = {"fake": "False", "real": "True", "dismissed": DISMISSED}
"""How the platform's own fact-check rates a claim that was decided so."""

_ID_CHARACTERS = 16
# A question mark, a quotation mark, an emoji or mocking capitals can turn the same words against a claim.
_MAY_CHANGE_THE_STANCE = re.compile(r"[^\w\s.,!:;%$€£#@&/()'’。、，！।-]|\B['’]|(?:[a-z][A-Z]){2}")


@dataclass(frozen=True)
class Claim:
    id: str
    text: str | None
    is_from_post: bool
    """Whether the text is a post's words, and not a fact-checker's."""
    is_redacted: bool
    """Whether it once had another text, which went with its post."""
    decision: ModeratorDecision | None
    """The latest, which may be an undo."""
    is_reversed: bool
    """Whether that replaced an earlier decision."""
    changed_at: datetime

    @property
    def rating(self) -> str | None:
        return RATINGS[self.decision.label] if self.decision and self.decision.label else None


class Wording(NamedTuple):
    text: str
    is_from_post: bool


def claim_keys(event: LabelEvent) -> dict[str, Wording | None]:
    """What ties a checked post to a claim, surest first, each with the claim's text as it gives it.

    The post joins the claim of the first key that has one. If none has, the first is the id of a new claim.
    """
    if event.stage != "verify" or (event.label == "low_risk" and not event.matches):
        return {}
    said = (
        Wording(event.verdict.claim[:CLAIM_CHARACTERS], True)
        if event.verdict and words(event.verdict.claim)
        else None
    )
    matches = sorted(
        (m for m in event.matches if m.claim != LISTED_IMAGE), key=lambda m: _precedence(m, event)
    )
    keys = dict[str, Wording | None]()
    for match in matches:
        # A post may spread two rumours, which does not make them one.
        if match.stance == matches[0].stance and _may_be_the_same(match, matches[0].claim):
            published = (
                Wording(match.claim, False) if match.claim else said if _spreads(match, event) else None
            )
            keys[_key_of_match(match)] = None if match.claim_id else published
    # Beside a photo or a denial, the words that were checked say little of which claim is meant.
    if said and (not matches or _spreads(matches[0], event)):
        keys[_key_of_words(said.text)] = said
    return keys | {_key_of_copy(event): said}


def spreads(event: LabelEvent, claim: Claim) -> bool:
    """Whether the verifier found that the post spreads the very claim that a moderator is shown."""
    if any(_key_of_match(match) == claim.id and _spreads(match, event) for match in event.matches):
        return True
    if event.post:
        text = without_attribution(event.post.words)
    else:
        text = event.verdict.claim if event.verdict else ""
    says_only_that = _key_of_words(text) == claim.id and not _MAY_CHANGE_THE_STANCE.search(text)
    return says_only_that or _key_of_copy(event) == claim.id


def inherited_decision(event: LabelEvent, claim: Claim) -> ModeratorDecision | None:
    """Clearing one claim does not clear a post that may spread another too."""
    if not (claim.decision and claim.decision.label and spreads(event, claim)):
        return None
    if claim.decision.label == "fake" or _key_of_copy(event) == claim.id:
        return claim.decision
    ours = [match for match in event.matches if _key_of_match(match) == claim.id]
    others = (m for m in event.matches if m not in ours and m.trusted and m.stance != "disputes")
    wording = claim.text or next((match.claim for match in ours), None)
    is_refuted_anyway = event.label == "refuted" and any(
        m.claim_id and m.rating == claim.rating for m in ours
    )
    if is_refuted_anyway or not all(_may_be_the_same(match, wording) for match in others):
        return None
    return claim.decision


def _precedence(match: Match, event: LabelEvent) -> tuple[bool, ...]:
    is_cleared = bool(match.claim_id) and match.rating != RATINGS["fake"]
    return not match.trusted, not _spreads(match, event), not match.claim_id, is_cleared


def _spreads(match: Match, event: LabelEvent) -> bool:
    """The first release's events have no stance, but a fact-check settled only a post that spread it."""
    if match.stance:
        return match.stance == "spreads"
    return event.label in {"refuted", "supported"} and any(c.document_id == match.id for c in event.citations)


def _may_be_the_same(match: Match, wording: str | None) -> bool:
    return match.claim == wording or bool(match.claim and wording and are_alike(match.claim, wording))


def _key_of_match(match: Match) -> str:
    return match.claim_id or _key("fact-check", match.id)


def _key_of_words(text: str) -> str:
    return _key("words", *words(text))


def _key_of_copy(event: LabelEvent) -> str:
    """Copies differ at most in their links, handles, spacing and full stops."""
    post = event.post
    if post and post.is_whole and not post.images and words(text := without_attribution(post.words)):
        return _key("text", *re.sub(r"[.!]+(?!\S)", " ", text).split())
    return _key("content", event.content_hash)


def _key(*parts: str) -> str:
    return digest(" ".join(parts))[:_ID_CHARACTERS]
