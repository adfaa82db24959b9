"""The report's figures. A post counts once, by the label that stands for it, at the time of that label."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic import Field
from sqlalchemy import ColumnElement, Connection, case, func, select

from streams.core.events import LATEST
from streams.core.fields import Frozen
from streams.core.intervals import wilson_interval
from streams.database.events import is_standing
from streams.database.installation import read_installation
from streams.database.tables import erasures, events, hourly_counts, items, posts, samples
from streams.queue.claim_store import decided_claims, load_claims
from streams.queue.stage import OVERTURNING

_HOUR, _DAY = timedelta(hours=1), timedelta(days=1)
_LARGEST_CLAIMS = 10
_AGES = {"under an hour": _HOUR, "1 to 24 hours": _DAY, "1 to 3 days": 3 * _DAY, "3 to 7 days": 7 * _DAY}
_AGAINST = OVERTURNING | {"low_risk": "fake"}


@dataclass(frozen=True)
class Period:
    since: datetime
    until: datetime | None

    def holds(self, time: ColumnElement[Any]) -> ColumnElement[bool]:
        return (time >= self.since) & (time < (self.until or LATEST))


class Share(Frozen):
    count: int
    of: int
    share: float | None
    interval: tuple[float, float] | None = Field(description="Wilson's, at 95%.")

    @classmethod
    def between(cls, count: int, of: int) -> Share:
        ends = [round(end, 4) for end in wilson_interval(count, of)] if of else None
        return cls(count=count, of=of, share=round(count / of, 4) if of else None, interval=ends)


class Posts(Frozen):
    total: int
    by_label: dict[str, int]
    by_reason: dict[str, dict[str, int]] = Field(description="For each label that gives one.")
    by_language: dict[str, int]
    by_day: dict[str, dict[str, int]] = Field(description="Each UTC day's posts, by label.")


class LargeClaim(Frozen):
    claim_id: str
    text: str | None
    posts: int
    queued: int
    decision: str | None


class Reviewed(Frozen):
    """One kind of verdict. A claim that was decided counts once, however many posts inherited that."""

    decided: dict[str, int]
    overturned: Share | None = Field(description="Null for a label that says neither true nor false.")


class Decisions(Frozen):
    on_posts: int
    on_claims: int
    posts_that_inherited: int
    timed: int = Field(description="The posts and claims that had waited in the queue.")
    median_seconds: float | None
    p90_seconds: float | None


class Backlog(Frozen):
    """The queue as it is now, whatever the period."""

    posts: int
    claims: int
    refuted: int
    oldest_seconds: float | None
    by_age: dict[str, int]


class Missed(Frozen):
    """From the random `low_risk` posts of the period that were exported for review."""

    sampled: int
    fake: Share
    estimate: int | None = Field(description="Of the period's `low_risk` posts, how many are fake.")
    estimate_interval: tuple[int, int] | None


class Report(Frozen):
    since: datetime
    until: datetime
    removed_before: datetime | None = Field(description="Before this, only the counts of posts are kept.")
    posts: Posts
    largest_claims: list[LargeClaim]
    verdicts: dict[str, Reviewed]
    decisions: Decisions
    backlog: Backlog
    missed: Missed
    erased_posts: int


def make_report(connection: Connection, period: Period) -> Report:
    now, counted = datetime.now(UTC), _posts(connection, period)
    removed_before, (verdicts, made) = (
        read_installation(connection).removed_before,
        _decisions(connection, period),
    )
    return Report(
        since=period.since,
        until=period.until or now,
        removed_before=removed_before if removed_before and removed_before > period.since else None,
        posts=counted,
        largest_claims=_largest_claims(connection, period),
        verdicts=verdicts,
        decisions=made,
        backlog=_backlog(connection, now),
        missed=_missed(connection, period, counted.by_label.get("low_risk", 0)),
        erased_posts=connection.scalar(select(func.sum(erasures.c.posts)).where(period.holds(erasures.c.at)))
        or 0,
    )


def _posts(connection: Connection, period: Period) -> Posts:
    labels, languages = Counter[str](), Counter[str]()
    reasons, days = defaultdict[str, Counter[str]](Counter), defaultdict[str, Counter[str]](Counter)
    for hour, label, reason, language, count in _counts(connection, period):
        labels[label] += count
        languages[language or "unknown"] += count
        days[f"{hour:%Y-%m-%d}"][label] += count
        if reason:
            reasons[label][reason] += count
    return Posts(
        total=labels.total(),
        by_label=dict(labels.most_common()),
        by_reason={label: dict(reasons[label].most_common()) for label in sorted(reasons)},
        by_language=dict(languages.most_common()),
        by_day=dict(sorted(days.items())),
    )


def _counts(connection: Connection, period: Period) -> Iterator[tuple[Any, ...]]:
    """Whole hours have been counted already. The minutes round them are counted from the events."""
    since, until = period.since.astimezone(UTC), (period.until or LATEST).astimezone(UTC)
    first = min(_hour_of(since - timedelta.resolution) + _HOUR, until)
    last = max(_hour_of(until), first)
    whole = select(hourly_counts).where(
        Period(first, last).holds(hourly_counts.c.hour), hourly_counts.c.posts > 0
    )
    yield from map(tuple, connection.execute(whole))
    kind = events.c.label, events.c.reason, events.c.language
    for edge in Period(since, first), Period(last, until):
        query = (
            select(*kind, func.count()).where(edge.holds(events.c.labeled_at), is_standing()).group_by(*kind)
        )
        yield from ((edge.since, *row) for row in connection.execute(query))


def _hour_of(moment: datetime) -> datetime:
    return moment.replace(minute=0, second=0, microsecond=0)


def _largest_claims(connection: Connection, period: Period) -> list[LargeClaim]:
    query = select(posts.c.claim_id, func.count()).where(
        posts.c.claim_id.is_not(None), posts.c.label != "retracted", period.holds(posts.c.labeled_at)
    )
    largest = connection.execute(
        query.group_by(posts.c.claim_id)
        .order_by(func.count().desc(), posts.c.claim_id)
        .limit(_LARGEST_CLAIMS)
    ).all()
    claims = load_claims(connection, [id for id, _ in largest])
    return [
        LargeClaim(
            claim_id=id,
            text=claims[id].text,
            posts=count,
            queued=_count(connection, items.c.claim_id == id),
            decision=decision.label if (decision := claims[id].decision) else None,
        )
        for id, count in largest
    ]


def _decisions(connection: Connection, period: Period) -> tuple[dict[str, Reviewed], Decisions]:
    """Of the decisions that were made in the period, and still stand."""
    in_period, kind = period.holds(posts.c.decided_at), (posts.c.judged, posts.c.decision)
    own = connection.execute(
        select(*kind, posts.c.waited_seconds).where(in_period, ~posts.c.is_inherited)
    ).all()
    by_claim = select(posts.c.claim_id, *kind, func.max(posts.c.waited_seconds), func.count())
    inherited = connection.execute(
        by_claim.where(in_period, posts.c.is_inherited).group_by(posts.c.claim_id, *kind)
    ).all()

    decided, longest = defaultdict[str, Counter[str]](Counter), defaultdict[str, float](float)
    for judged, decision in [*(row[:2] for row in own), *(row[1:3] for row in inherited)]:
        if judged:
            decided[judged][decision] += 1
    for claim_id, _, _, waited, _ in inherited:
        if waited is not None:
            longest[claim_id] = max(longest[claim_id], waited)
    waits = sorted(
        [*(row.waited_seconds for row in own if row.waited_seconds is not None), *longest.values()]
    )
    verdicts = {
        label: Reviewed(
            decided=ways,
            overturned=Share.between(ways[_AGAINST[label]], ways.total()) if label in _AGAINST else None,
        )
        for label, ways in sorted(decided.items())
    }
    until, with_posts = period.until or LATEST, {row.claim_id for row in inherited}
    standing = (
        claim.decision for claim in decided_claims(connection) if claim.text or claim.id in with_posts
    )
    return verdicts, Decisions(
        on_posts=len(own),
        on_claims=sum(period.since <= decision.decided_at < until for decision in standing if decision),
        posts_that_inherited=sum(row[-1] for row in inherited),
        timed=len(waits),
        median_seconds=round(statistics.median(waits), 1) if waits else None,
        p90_seconds=round(waits[(len(waits) * 9 - 1) // 10], 1) if waits else None,
    )


def _backlog(connection: Connection, now: datetime) -> Backlog:
    waiting = items.c.expires_at > now
    age = case(
        *((items.c.labeled_at > now - most, name) for name, most in _AGES.items()), else_="over a week"
    )
    aged = select(age.label("age")).where(waiting).subquery()
    by_age = dict(connection.execute(select(aged.c.age, func.count()).group_by(aged.c.age)).all())
    claims, oldest = connection.execute(
        select(func.count(items.c.claim_id.distinct()), func.min(items.c.labeled_at)).where(waiting)
    ).one()
    return Backlog(
        posts=sum(by_age.values()),
        claims=claims,
        refuted=_count(connection, waiting, items.c.tier == 0),
        oldest_seconds=round((now - oldest).total_seconds()) if oldest else None,
        by_age={name: by_age.get(name, 0) for name in [*_AGES, "over a week"]},
    )


def _missed(connection: Connection, period: Period, low_risk: int) -> Missed:
    sampled = period.holds(samples.c.labeled_at)
    reviewed = sampled, samples.c.post == posts.c.post, posts.c.decision.is_not(None)
    fake = Share.between(
        _count(connection, *reviewed, posts.c.decision == "fake"), _count(connection, *reviewed)
    )
    return Missed(
        sampled=_count(connection, sampled),
        fake=fake,
        estimate=round(low_risk * fake.count / fake.of) if fake.of else None,
        estimate_interval=[round(low_risk * end) for end in fake.interval] if fake.interval else None,
    )


def _count(connection: Connection, *conditions: ColumnElement[bool]) -> int:
    return connection.execute(select(func.count()).where(*conditions)).scalar_one()
