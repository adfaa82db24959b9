"""When a post is tried again by itself: a passing fault had a part in its label, or it tells a trend."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, delete, select, update

from streams.core.events import LabelEvent
from streams.core.verdict import NOT_CHECKED
from streams.database.connection import insert_new
from streams.database.events import row_id
from streams.database.tables import retries
from streams.queue.post_state import PostState
from streams.queue.versions import by_record

RetryCause = Literal["image_retry", "recheck", "spreading"]


class _Backoff(NamedTuple):
    first_pause: timedelta
    share_of_age: float
    gives_up_after: timedelta


# A download is cheap. A check is paid for, and each one that fails adds an event.
_BACKOFF = {
    "image_retry": _Backoff(timedelta(seconds=15), 0.5, timedelta(hours=6)),
    "recheck": _Backoff(timedelta(seconds=15), 2, timedelta(days=14)),
    "spreading": _Backoff(timedelta(), 2, timedelta(days=14)),
}


class Retry(NamedTuple):
    post: bytes
    cause: RetryCause
    event: LabelEvent
    """The one that calls for it."""
    since: datetime
    """When the fault was first met."""

    def due_after(self, attempt: datetime) -> datetime | None:
        age, (pause, share, limit) = attempt - self.since, _BACKOFF[self.cause]
        return attempt + max(pause, age * share) if age < limit else None


def schedule(connection: Connection, states: Mapping[bytes, PostState], oldest: datetime) -> None:
    """A retry that is still called for keeps its time. An event from before `oldest` calls for none."""
    wanted = {
        (retry.post, retry.cause, row_id(retry.event)): retry
        for key, state in states.items()
        for retry in _retries_of(key, state)
        if retry.event.labeled_at > oldest
    }
    stored = select(retries.c.post, retries.c.cause, retries.c.event).where(retries.c.post.in_(states.keys()))
    if outdated := [_key(*row) for row in connection.execute(stored) if tuple(row) not in wanted]:
        connection.execute(delete(retries).where(*_is_the_row()), outdated)
    rows = [
        {"post": post, "cause": cause, "event": event, "since": retry.since}
        | {"due_at": retry.due_after(retry.event.labeled_at)}
        for (post, cause, event), retry in wanted.items()
    ]
    insert_new(connection, retries, rows)


def set_columns(connection: Connection, values: Iterable[tuple[Retry, Mapping[str, object]]]) -> None:
    """A retry that is no longer called for has no row, and gets none."""
    if rows := [_key(each.post, each.cause, row_id(each.event)) | dict(its) for each, its in values]:
        connection.execute(update(retries).where(*_is_the_row()), rows)


def due_rows(cause: RetryCause) -> ColumnElement[bool]:
    return (retries.c.cause == cause) & (retries.c.due_at <= datetime.now(UTC))


def _retries_of(key: bytes, state: PostState) -> Iterator[Retry]:
    if not state.events or state.is_deleted:
        return
    record, version = by_record(state.events)[-1], state.versions[-1]
    by_time = sorted(version, key=lambda event: event.labeled_at)
    # The newest record may be no part of the version that stands, and a recheck is of the latter.
    for events in record, by_time:
        if failed := _last_run(events, lambda event: event.awaits_images):
            yield Retry(key, "image_retry", failed[0], failed[-1].labeled_at)
            break
    if state.trend and state.trend.is_example and not any(event.trend for event in version):
        yield Retry(key, "spreading", by_time[0], by_time[0].labeled_at)
    checks = [event for event in by_time if event.stage == "verify"]
    if (failed := _last_run(checks, lambda event: event.reason in NOT_CHECKED)) and not _was_shed(failed[0]):
        yield Retry(key, "recheck", failed[0], failed[-1].labeled_at)


def _last_run(events: Sequence[LabelEvent], test: Callable[[LabelEvent], bool]) -> list[LabelEvent]:
    """Newest first."""
    return list(itertools.takewhile(test, reversed(events)))


def _was_shed(event: LabelEvent) -> bool:
    """With more risky posts than there is room for, checking them again would only displace others."""
    is_only_risky = event.is_risky and not (
        event.matches or event.needs_full_check or event.cause == "recheck"
    )
    return is_only_risky and event.reason != "reasoner_failed"


def _key(post: bytes, cause: str, event: int) -> dict[str, object]:
    return {"its_post": post, "its_cause": cause, "its_event": event}


def _is_the_row() -> list[ColumnElement[bool]]:
    return [retries.c[name] == bindparam(f"its_{name}") for name in ("post", "cause", "event")]
