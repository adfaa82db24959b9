"""Keeps `hourly_counts` in step with the event that stands for each post."""

from collections import Counter
from datetime import UTC, datetime

from sqlalchemy import Connection

from streams.database.connection import upsert
from streams.database.events import CountedAs
from streams.database.tables import hourly_counts


def recount(connection: Connection, added: list[CountedAs], removed: list[CountedAs]) -> None:
    changes = Counter[tuple[float, str, str, str]]()
    for step, counted in (1, added), (-1, removed):
        for labeled_at, label, reason, language in counted:
            changes[labeled_at.timestamp() // 3600 * 3600, label, reason, language] += step
    rows = [
        {
            "hour": datetime.fromtimestamp(hour, UTC),
            "label": label,
            "reason": reason,
            "language": language,
            "posts": posts,
        }
        for (hour, label, reason, language), posts in changes.items()
        if posts
    ]
    upsert(connection, hourly_counts, rows, add=True)
