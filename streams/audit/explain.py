"""A post's history in plain words."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from streams.audit.history import History
from streams.core.events import LabelEvent
from streams.core.verdict import Verdict
from streams.kafka.reading.dead_letters import DeadLetter
from streams.queue.decision import ModeratorDecision
from streams.queue.items import REMOVAL_REASONS, Removal
from streams.queue.listing import ListedItem
from streams.queue.versions import by_record

MEANINGS = {
    "low_risk": "it needs no review, which does not mean that it is true",
    "escalated": "it is waiting to be checked",
    "unscored": "it was not judged",
    "retracted": "it was deleted",
    "supported": "the quoted evidence agrees with it",
    "refuted": "the quoted evidence contradicts it",
    "unverified": "the check reached no verdict, which does not mean that it is false",
}
REASONS = {
    "private": "it is private",
    "language": "the model was not trained on its language",
    "unreadable": "nothing in it could be read",
    "no_claim": "it makes no claim that can be checked",
    "too_little_evidence": "there was too little evidence",
    "conflicting_evidence": "the evidence conflicts",
    "unclear_rating": "the fact-check's rating is no plain true or false",
    "unclear_stance": "it is unclear whether the post spreads the fact-checked claim",
    "untrusted_publisher": "the fact-check's publisher is not a trusted one",
    "known_photo": "it has a known photo, but its words do not plainly spread a claim about it",
    "unread_image": "an image could not be read",
    "no_match": "it only resembled a fact-checked claim or photo, or what it matched was taken back",
    "disputes_claim": "it argues against a false claim",
    "dismissed": "moderators have dismissed its claim as satire, or harmless",
    "withdrawn": "it was withdrawn before it was checked",
    "account_deleted": "its account was deleted",
    "over_budget": "the budget for checks was used up",
    "waited_too_long": "it waited too long for its check",
    "reasoner_failed": "the language model gave no usable answer",
}


class Line(NamedTuple):
    """Depth 0 is a heading."""

    depth: int
    text: str


def describe_history(history: History) -> list[Line]:
    """No line holds a line break, so that a post's own words cannot pass for ours."""
    return [Line(depth, " ".join(text.split())) for depth, text in _outline(history)]


def _outline(history: History) -> Iterator[Line]:
    yield Line(0, f"Post {history.post_id}")
    if standing := history.standing:
        through = f", through its claim {standing.claim_id}" if standing.claim_id else ""
        who = standing.moderator or "a moderator"
        yield Line(
            1, f"It stands decided as {standing.label}{through}: by {who}, {_when(standing.decided_at)}."
        )
    if history.label:
        apart = "Apart from that decision, its" if standing else "Its"
        yield Line(1, f"{apart} label is {history.label}: {MEANINGS[history.label]}.")
    else:
        yield Line(1, "It has no label.")
    if history.trend:
        yield Line(1, f"It is counted among the posts of the spreading claim {history.trend}.")
    if history.removed_before:
        yield Line(1, f"Records from before {_when(history.removed_before)} are no longer kept.")

    versions = by_record(history.events)
    for number, events in enumerate(versions, 1):
        stands = any(history.current and event.event_id == history.current.event_id for event in events)
        yield from _version(number, events, stands=stands and len(versions) > 1)
    if history.current and history.current.source != versions[-1][-1].source:
        yield Line(
            1,
            "This record changes nothing: it is a repeat, or it was not wholly read.",
        )
    if history.dead_letters:
        yield Line(0, "Records that could not be handled")
        yield from map(_letter, history.dead_letters)
    if own := [decision for decision in history.decisions if not decision.inherited]:
        yield Line(0, "Moderators' decisions")
        yield from (_decision(decision, versions) for decision in own)
    if history.claim_decisions:
        yield Line(0, "Decisions on its claim")
        yield from (_decision(decision, versions) for decision in history.claim_decisions)
    yield Line(0, "Review queue")
    yield Line(1, _place(history.queue, history.queue_length))


def _version(number: int, events: Sequence[LabelEvent], *, stands: bool) -> Iterator[Line]:
    received = f", received {_when(source.timestamp)}" if (source := events[0].source) else ""
    yield Line(0, f"Version {number}{received}{' (this one stands)' * stands}")
    is_settled = False
    for event in events:
        yield from _screening(event) if event.stage == "screen" else _check(event, again=is_settled)
        is_settled = event.is_last


def _screening(event: LabelEvent) -> Iterator[Line]:
    if event.label == "retracted":
        what = "Its account" if event.reason == "account_deleted" else "The post"
        yield Line(1, f"{what} was deleted. That was recorded {_when(event.labeled_at)}, and is final.")
        return
    yield Line(1, f"Screened {_when(event.labeled_at)}{f' by model {event.model}' if event.model else ''}.")
    if event.risk is not None and event.threshold is not None:
        side = "under" if event.risk < event.threshold else "at or over"
        yield Line(2, f"Its risk was {event.risk:g}, {side} the threshold of {event.threshold:g}.")
    yield from _circumstances(event)
    if event.label == "escalated":
        reasons = {"match": "It resembles a fact-checked claim or photo", "reported": "A user reported it"}
        why = reasons.get(event.reason or "", "Risk only picks what to check")
        yield Line(2, f"Label: escalated. {why}, so it was sent to be checked.")
    else:
        yield Line(2, f"Label: {_conclusion(event)}")


def _check(event: LabelEvent, *, again: bool) -> Iterator[Line]:
    evidence = f" against evidence version {event.evidence}" if event.evidence else ""
    with_images = ", once its images could be had" * (event.cause == "image_retry")
    why = with_images + ", as it was reported" * event.is_reported
    why += f", as an example of the spreading claim {event.trend}" * bool(event.trend)
    yield Line(1, f"Checked{' again' * again} {_when(event.labeled_at)}{evidence}{why}.")
    if event.post and event.post.words and not again:
        yield Line(2, f"The post: “{event.post.words}”{f' <{event.post.url}>' if event.post.url else ''}")
    yield from _circumstances(event)
    if event.verdict:
        yield from _reasoning(event.verdict)
    yield Line(2, f"Verdict: {_conclusion(event)}")
    if verdict := event.verdict:
        yield Line(2, f"Explanation: {verdict.explanation}")
        prompts = f" and prompts {verdict.prompts}" if verdict.prompts else ""
        yield Line(2, f"Checked by {verdict.reasoner}, with the strategy {verdict.strategy}{prompts}.")
    if event.rationale:
        yield Line(2, str(event.rationale))


def _circumstances(event: LabelEvent) -> Iterator[Line]:
    for image in event.skipped_images:
        yield Line(2, f"Image {image.index + 1} was not used: {image.reason}.")
    for match in event.matches:
        verb = "resembles" if event.stage == "screen" else "matches"
        where = {"image_text": " by the words in its image", "image": " by its image"}.get(
            match.via or "", ""
        )
        yield Line(2, f"It {verb} a fact-check{where}: {match}")


def _reasoning(verdict: Verdict) -> Iterator[Line]:
    if verdict.claim:
        yield Line(2, f"The claim: “{verdict.claim}”")
    if verdict.image_context:
        yield Line(2, f"The image, as a model described it: “{verdict.image_context}”")
    for number, step in enumerate(verdict.steps, 1):
        yield Line(2, f"Question {number}: {step.question}")
        if all(step.answer != citation.quote for citation in step.citations):
            yield Line(3, f"Answer: {step.answer}")
        for citation in step.citations:
            yield Line(3, f"Quote: “{citation.quote}”")
            yield Line(3, f"Source: {citation.title} <{citation.url or citation.document_id}>")
        for dropped in step.dropped:
            yield Line(3, f"Also asked, and not used: {dropped.question}")


def _conclusion(event: LabelEvent) -> str:
    meaning = MEANINGS[event.label].capitalize()
    reason = f" The reason: {REASONS.get(event.reason, event.reason)}." if event.reason else ""
    return f"{event.label}. {meaning}.{reason}"


def _letter(letter: DeadLetter) -> Line:
    then = "It was sent through again." if letter.retried else "It has not been tried again."
    what = f"a record of {letter.topic} was set aside ({letter.cause}): {letter.detail}"
    return Line(1, f"{_when(letter.failed_at)}: {what}. {then}")


def _decision(decision: ModeratorDecision, versions: Sequence[Sequence[LabelEvent]]) -> Line:
    what = f"the claim {decision.claim_id}" if decision.claim_id else _version_seen(decision, versions)
    did = f"undid the decision on {what}" if decision.undo else f"decided that {what} is {decision.label}"
    note = f" Note: “{decision.note}”" if decision.note else ""
    return Line(1, f"{_when(decision.decided_at)}: {decision.moderator or 'a moderator'} {did}.{note}")


def _version_seen(decision: ModeratorDecision, versions: Sequence[Sequence[LabelEvent]]) -> str:
    firsts = enumerate((events[0] for events in versions), 1)
    seen = {
        number: event for number, event in firsts if event.label != "retracted" and decision.covers(event)
    }
    # An edit may bring back the words of an earlier version.
    by_then = [number for number, event in seen.items() if event.posted_at <= decision.decided_at]
    return f"version {max(by_then or seen)}" if seen else "content that no version on record has"


def _place(item: ListedItem | Removal | None, length: int | None) -> str:
    match item:
        case ListedItem():
            copies = f", which {item.copies} posts there make" if item.copies > 1 else ""
            place = f"It is number {item.position} of {length} in the queue"
            stays = f"stays until it is reviewed, or until {_when(item.expires_at)}"
            return f"{place}, and {stays}. Its claim is {item.claim_id}{copies}."
        case Removal():
            return (
                f"It is out of the queue, because {REMOVAL_REASONS[item.reason]} ({_when(item.removed_at)})."
            )
    return "It is not in the queue: only refuted and unverified posts go there."


def _when(moment: datetime) -> str:
    moment = moment.astimezone(UTC)
    return f"{moment.day} {moment:%B %Y, %H:%M:%S} UTC"
