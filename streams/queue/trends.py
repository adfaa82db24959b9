"""Which posts tell which spreading claim, and which of them are its examples. Write with the queue's lock."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, delete, select, update

from streams.database.tables import trend_posts

EXAMPLES = 3


class TrendPost(NamedTuple):
    trend: str
    content_hash: str
    is_example: bool
    is_most_typical: bool


def trends_of(connection: Connection, keys: Collection[bytes]) -> dict[bytes, TrendPost]:
    rows = connection.execute(select(trend_posts).where(trend_posts.c.post.in_(keys)))
    return {
        row.post: TrendPost(row.trend, row.content_hash, bool(row.example_of), row.is_most_typical)
        for row in rows
    }


def remove_from_trends(connection: Connection, keys: Collection[bytes]) -> set[str]:
    """Gives the trends that have lost an example."""
    removing = delete(trend_posts).where(trend_posts.c.post.in_(keys)).returning(trend_posts.c.example_of)
    return set(filter(None, connection.scalars(removing).all())) if keys else set()


def fill_examples(connection: Connection, trend: str) -> list[bytes]:
    """Gives the posts to update."""
    by_typicality = select(trend_posts.c.post).order_by(trend_posts.c.typicality.desc(), trend_posts.c.post)
    examples = by_typicality.where(trend_posts.c.example_of == trend)
    missing = EXAMPLES - len(connection.scalars(examples).all())
    if missing <= 0:
        return []
    others = by_typicality.where(trend_posts.c.trend == trend, trend_posts.c.example_of.is_(None))
    is_new = trend_posts.c.post.in_(connection.scalars(others.limit(missing)).all())
    connection.execute(update(trend_posts).where(is_new).values(example_of=trend))
    keys = list(connection.scalars(examples))
    is_first = trend_posts.c.post.in_(keys[:1])
    connection.execute(
        update(trend_posts).where(trend_posts.c.post.in_(keys)).values(is_most_typical=is_first)
    )
    return keys
