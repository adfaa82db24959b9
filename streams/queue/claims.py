"""Which posts are one claim, and which of them a decision on that claim covers.

Posts are grouped generously, since that only saves a moderator time. They inherit a decision strictly.
"""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from streams.core.events import LabelEvent, author_of
from streams.core.evidence import CLAIM_CHARACTERS, DISMISSED, LISTED_IMAGE, Match
from streams.core.fields import digest, key_of
from streams.queue.decision import DecisionLabel, ModeratorDecision
from streams.text.normalize import without_attribution
from streams.text.words import are_alike, words

RATINGS: dict[DecisionLabel, str] = {"fake": "False", "real": "True", "dismissed": DISMISSED}
"""How the platform's own fact-check rates a claim that was decided so."""

_ID_CHARACTERS = 16
_MOCKING_CASE = re.compile(r"(?:[a-z][A-Z]){2}")
_ONLY_QUESTIONS = re.compile(r"[^.!。！]*[?？؟]\W*")


@dataclass(frozen=True)
class Claim:
    id: str
    text: str | None
    copy_key: str | None
    """That of the post whose words the text is. None, if they are a fact-checker's."""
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
    """A claim's text, and the keys of the post that it is taken from, unless it is a fact-checker's."""

    text: str
    post: bytes | None = None
    author: bytes | None = None
    copy_key: str | None = None


def claim_keys(event: LabelEvent) -> dict[str, Wording | None]:
    """What ties a checked post to a claim, surest first, each with the claim's text as it gives it.

    The post joins the claim of the first key that has one. If none has, the first is the id of a new claim.
    """
    if event.stage != "verify" or (event.label == "low_risk" and not event.matches):
        return {}
    said, copy_key = _said(event), _key_of_copy(event)
    matches = sorted(
        (m for m in event.matches if m.claim != LISTED_IMAGE), key=lambda m: _precedence(m, event)
    )
    keys = dict[str, Wording | None]()
    for match in matches:
        # A post may spread two rumours, which does not make them one.
        if match.stance == matches[0].stance and _may_be_the_same(match, matches[0].claim):
            published = Wording(match.claim) if match.claim else said if _spreads(match, event) else None
            keys[_key_of_match(match)] = None if match.claim_id else published
    # Beside a photo or a denial, the words that were checked say little of which claim is meant.
    if said and (not matches or _spreads(matches[0], event)):
        keys[_key_of_words(said.text)] = said
    return keys | {copy_key: said}


def trend_keys(event: LabelEvent, trend: str, *, may_word: bool) -> dict[str, Wording | None]:
    """In place of `claim_keys`. A trend gathers deniers too, so only one of its examples may word it."""
    own = claim_keys(event.model_copy(update={"matches": ()}))
    return {trend: _said(event) if may_word and event.trend else None} | own


def is_known_claim(event: LabelEvent) -> bool:
    """Whether a fact-check is of the post's own claim or picture, and not only on the same subject."""
    return any(match.stance in {"spreads", "disputes"} or match.via == "image" for match in event.matches)


def inherits(event: LabelEvent, claim: Claim, label: DecisionLabel) -> bool:
    """Whether such a decision on the claim covers the post.

    Clearing a claim does not clear a post that says more, or a false one could hide behind it.
    """
    text = without_attribution(event.post.words) if event.post else event.claim
    copy_key = _key_of_copy(event)
    is_from_words = claim.copy_key and not _MOCKING_CASE.search(text)
    if copy_key == claim.id or (is_from_words and _bare(text).lower() == _bare(claim.text or "").lower()):
        return True
    # The moderator was shown a trend's examples, but one with words may deny the claim.
    if event.trend == claim.id and not (label == "fake" and words(text)):
        return True
    ours = [match for match in event.matches if _key_of_match(match) == claim.id and _spreads(match, event)]
    if label == "fake":
        return bool(ours) and not _ONLY_QUESTIONS.fullmatch(text)
    if copy_key == claim.copy_key:
        return True  # It is the post that the moderator was shown.
    others = (m for m in event.matches if m not in ours and m.trusted and m.stance != "disputes")
    # With the decision in hand, the verifier has cleared the post unless there is more to it.
    is_still_open = event.label in {"refuted", "unverified"} and any(
        m.claim_id and m.rating == RATINGS[label] for m in ours
    )
    return (
        bool(ours)
        and not (is_still_open or any(match.says_more for match in ours))
        and all(_may_be_the_same(match, claim.text or ours[0].claim) for match in others)
    )


def inherited_decision(event: LabelEvent, claim: Claim) -> ModeratorDecision | None:
    decision = claim.decision
    return decision if decision and decision.label and inherits(event, claim, decision.label) else None


def _said(event: LabelEvent) -> Wording | None:
    if not (event.verdict and words(text := event.verdict.claim[:CLAIM_CHARACTERS])):
        return None
    author = author_of(event)
    return Wording(text, key_of(event.post_id), key_of(author) if author else None, _key_of_copy(event))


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
    post = event.post
    if post and post.is_whole and not post.images and words(text := without_attribution(post.words)):
        return _key("text", _bare(text))
    return _key("content", event.content_hash)


def _bare(text: str) -> str:
    """Without spacing and full stops. A comma, a question mark or an emoji can turn the same words round."""
    return " ".join(re.sub(r"[.!]+(?!\S)", " ", text).split())


def _key(*parts: str) -> str:
    return digest(" ".join(parts))[:_ID_CHARACTERS]
