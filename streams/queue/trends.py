"""Reads what the trends worker has stored: which posts tell which spreading claim."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, select

from streams.database.tables import trend_posts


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
