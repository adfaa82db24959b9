"""What time alone changes: items expire, and old records are deleted."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import ColumnElement, Connection, Table, delete, func, or_, select, tuple_

from streams import metrics
from streams.database import tables
from streams.database.connection import size_in_bytes
from streams.database.installation import update_installation
from streams.database.tables import claims, events, items, posts
from streams.queue.state_store import lock_queue, update_posts

MEASURED = (
    metrics.QUEUE_OLDEST_SECONDS,
    metrics.QUEUE_CLAIMS,
    metrics.INHERITING_POSTS,
    metrics.QUEUE_UNPUBLISHED_SECONDS,
    metrics.DATABASE_BYTES,
)
"""The gauges without labels that `measure` sets."""

_ROWS_AT_ONCE = 10_000


@dataclass(frozen=True)
class Retention:
    items: timedelta
    events: timedelta
    dead_letters: timedelta


def maintain(connection: Connection, retention: Retention) -> None:
    """Does a limited amount of work, so call it every few seconds."""
    lock_queue(connection)
    now = datetime.now(UTC)
    expired = select(items.c.post).where(items.c.expires_at <= now).limit(_ROWS_AT_ONCE)
    update_posts(connection, connection.scalars(expired).all(), retention.items)

    oldest = now - retention.events
    is_queued = select(items).where(items.c.post == events.c.post).exists()
    if _delete(connection, events, events.c.labeled_at, oldest, ~is_queued):
        update_installation(connection, removed_before=oldest)
    is_settled = posts.c.changed_at.is_(None) & or_(posts.c.mark.is_(None), ~posts.c.mark.startswith("item"))
    gone = _delete(connection, posts, posts.c.labeled_at, oldest, is_settled)
    for table in tables.decisions, tables.claim_matches, tables.samples, tables.retries:
        connection.execute(delete(table).where(table.c.post.in_(gone)))
    has_posts = select(posts).where(posts.c.claim_id == claims.c.id).exists()
    gone = _delete(connection, claims, claims.c.changed_at, oldest, claims.c.decision.is_(None) & ~has_posts)
    connection.execute(delete(tables.claim_keys).where(tables.claim_keys.c.claim_id.in_(gone)))
    _delete(connection, tables.samples, tables.samples.c.labeled_at, oldest)
    _delete(connection, tables.trend_posts, tables.trend_posts.c.seen_at, oldest)
    _delete(
        connection, tables.trends, tables.trends.c.raised_at, now - max(retention.items, timedelta(days=1))
    )
    _delete(connection, tables.rechecks, tables.rechecks.c.sent_at, now - retention.items)
    _delete(connection, tables.dead_letters, tables.dead_letters.c.failed_at, now - retention.dead_letters)


def measure(connection: Connection) -> None:
    """It runs every few seconds. So it reads the queue, and other tables only through an index."""
    tiers = connection.execute(
        select(items.c.tier, func.count(), func.min(items.c.labeled_at)).group_by(items.c.tier)
    ).all()
    metrics.QUEUE_ITEMS.labels("refuted").set(sum(count for tier, count, _ in tiers if not tier))
    metrics.QUEUE_ITEMS.labels("unverified").set(sum(count for tier, count, _ in tiers if tier))
    now = datetime.now(UTC)
    metrics.QUEUE_OLDEST_SECONDS.set(max(((now - since).total_seconds() for *_, since in tiers), default=0))

    in_queue = select(items.c.claim_id).distinct().subquery()
    metrics.QUEUE_CLAIMS.set(connection.execute(select(func.count()).select_from(in_queue)).scalar_one())
    inheriting = select(func.count()).where(
        posts.c.decided_at > now - timedelta(hours=1), posts.c.is_inherited
    )
    metrics.INHERITING_POSTS.set(connection.execute(inheriting).scalar_one())
    # SQLite uses a partial index only if the query repeats its condition.
    changed_at = connection.scalar(
        select(func.min(posts.c.changed_at)).where(posts.c.changed_at.is_not(None))
    )
    metrics.QUEUE_UNPUBLISHED_SECONDS.set((now - changed_at).total_seconds() if changed_at else 0)
    metrics.DATABASE_BYTES.set(size_in_bytes(connection))


def _delete(
    connection: Connection,
    table: Table,
    time: ColumnElement[datetime],
    before: datetime,
    *conditions: ColumnElement[bool],
) -> list[object]:
    """Deletes the oldest of such rows, and gives the first column of each one's key."""
    key = list(table.primary_key)
    old = select(*key).where(time < before, *conditions).order_by(time).limit(_ROWS_AT_ONCE)
    if not connection.execute(old.limit(1)).first():
        return []
    return list(
        connection.scalars(delete(table).where(tuple_(*key).in_(old.correlate(None))).returning(key[0]))
    )
