"""Which of a post's records are versions of it, and which of their events count.

A record that repeats the version before it is part of that version. A post's creation that comes again after
its edit is left out. So is a record that was not wholly read, while it would clear a verdict.
"""

import itertools
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from streams.core.events import LATEST, LabelEvent
from streams.core.verdict import NOT_CHECKED
from streams.queue.items import QUEUED

Events = Sequence[LabelEvent]

# A later report brings back an item that has expired. A burst of reports makes one item.
REPORT_RENEWS_AFTER = timedelta(days=1)


class Rank(NamedTuple):
    is_delete: bool
    posted_at: datetime
    offset: int
    is_verdict: bool
    labeled_at: datetime
    event_id: str


def rank(event: LabelEvent) -> Rank:
    """A delete comes last. Otherwise the newest record does, and within a record, the latest verdict."""
    is_delete, is_verdict = event.label == "retracted", event.stage == "verify"
    offset = event.source.offset if event.source else 0
    return Rank(is_delete, event.posted_at, offset, is_verdict, event.labeled_at, event.event_id)


def record_rank(event: LabelEvent) -> tuple[bool, datetime, int]:
    return rank(event)[:3]


def in_order(events: Iterable[LabelEvent]) -> list[LabelEvent]:
    return sorted(events, key=rank)


def by_record(events: Events) -> list[list[LabelEvent]]:
    """Of events that are in order."""
    return [list(its) for _, its in itertools.groupby(events, lambda e: e.source or e.content_hash)]


def versions_of(events: Events, is_decided: Callable[[Events], bool]) -> list[list[LabelEvent]]:
    """Each version's events, oldest version first. `events` are in order."""
    versions: list[list[LabelEvent]] = []
    for record in by_record(events):
        if versions and _repeats(record, versions[-1]):
            versions[-1] += record
        elif not versions or not (
            _is_replayed(record, versions) or _clears_unread(record, versions[-1], is_decided(versions[-1]))
        ):
            versions.append(record)
    return list(map(_as_they_came, versions))


def counted(version: Events) -> list[LabelEvent]:
    """Those of its events that say something new. The last of them stands."""
    if len(version) == 1:
        return list(version)
    kept = list(itertools.takewhile(lambda e: e.stage == "screen", by_record(version)[0]))
    least_missing = min((e.images_missing for e in kept if e.is_last), default=float("inf"))
    demands = [event for event in version if event.needs_full_check]
    demanded_at = min((event.labeled_at for event in demands), default=LATEST)
    is_retry = False
    for event in sorted(version[len(kept) :], key=lambda e: (e.labeled_at, rank(e))):
        if kept and event.labeled_at > demanded_at and _would_let_pass(event, kept[-1]):
            continue
        if not kept or _is_news(event, kept[-1], least_missing, is_retry):
            kept.append(event)
        elif _is_first_of_equals(event, kept[-1]):
            kept[-1] = event
        if event.is_last and not (is_retry := event.reason in NOT_CHECKED):
            least_missing = min(least_missing, event.images_missing)
    if demands and kept[-1].label in QUEUED:
        trend = next((event.trend for event in demands if event.trend), None)
        why = {"is_reported": any(event.is_reported for event in demands), "trend": trend}
        kept[-1] = kept[-1].model_copy(update=why)
    return kept


def _as_they_came(version: list[LabelEvent]) -> list[LabelEvent]:
    """By offset, within one partition. A record that a producer sends again may have an older timestamp."""
    if len({event.source and event.source.partition for event in version}) > 1:
        return version
    return sorted(version, key=lambda event: rank(event).offset)


def _is_news(event: LabelEvent, standing: LabelEvent, least_missing: float, is_retry: bool) -> bool:
    """A recheck counts even if it finds the same, as it rests on newer evidence. A retry does not."""
    differs = _finding(event) != _finding(standing)
    if event.needs_full_check and event.label in QUEUED and _is_let_pass(standing):
        return True
    if standing.stage == "verify" and event.reason in {*NOT_CHECKED, "withdrawn"}:
        return False
    if event.is_reported and not differs and event.labeled_at - standing.labeled_at > REPORT_RENEWS_AFTER:
        return True
    if event.cause in {"recheck", "spreading"}:
        return differs or not is_retry
    if event.stage == "screen":
        return differs and event.is_last and event.images_missing < least_missing
    return event.images_missing <= least_missing and (differs or standing.stage == "screen")


def _is_let_pass(event: LabelEvent) -> bool:
    """Whether the post was found to need no check, which a report or a trend overrules."""
    has_own_cause = event.reason in {"disputes_claim", "dismissed", "withdrawn"}
    return event.label in {"low_risk", "unscored"} and not has_own_cause


def _would_let_pass(event: LabelEvent, standing: LabelEvent) -> bool:
    """A recheck may still end a refutation, whose evidence may have been withdrawn."""
    ends_refutation = standing.label == "refuted" and event.cause == "recheck"
    return standing.label in QUEUED and _is_let_pass(event) and not ends_refutation


def _is_first_of_equals(event: LabelEvent, standing: LabelEvent) -> bool:
    """Two repeats that are checked together end in any order, but are published by their offsets."""
    is_equal = (event.content_hash, _finding(event)) == (standing.content_hash, _finding(standing))
    one, other = event.source, standing.source
    is_earlier = bool(one and other and one.partition == other.partition and one.offset < other.offset)
    return is_equal and not standing.cause and is_earlier


def _finding(event: LabelEvent) -> object:
    matches = {(match.id, match.rating, match.stance, match.says_more) for match in event.matches}
    return event.label, event.reason, matches


def _best_read(events: Events) -> LabelEvent:
    return min(reversed(events), key=lambda event: event.images_missing)


def _repeats(record: Events, version: Events) -> bool:
    new, old = _best_read(record), _best_read(version)
    if "retracted" in (new.label, old.label) or new.is_private != old.is_private:
        return False
    is_partial = bool(new.skipped_images or old.skipped_images)
    has_same_addresses = bool(new.post_hash) and new.post_hash == old.post_hash
    return new.content_hash == old.content_hash or (is_partial and has_same_addresses)


def _is_replayed(record: Events, versions: Sequence[Events]) -> bool:
    """A post that was made private may well be created anew."""
    standing = versions[-1][0]
    is_out_of_turn = standing.is_edit and not (standing.is_private or record[0].is_edit)
    return is_out_of_turn and not versions[0][0].is_edit and _repeats(record, versions[0])


def _clears_unread(record: Events, version: Events, is_decided: bool) -> bool:
    if not (read := _best_read(record)).skipped_images or read.is_private:
        return False
    new, old = counted(record)[-1], counted(version)[-1]
    if old.label not in QUEUED or (read.skipped_images == old.skipped_images and not read.awaits_images):
        return False  # There is no verdict to clear, or it did not rest on these images either.
    return not (new.label in {"refuted", old.label} or (new.label in QUEUED and is_decided))
