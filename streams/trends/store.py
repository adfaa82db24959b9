"""Raised trends in the database. It is their one record, so no restart raises a trend twice."""

import uuid
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection, func, select, update

from streams.core.batches import in_batches
from streams.core.sighting import Sighting
from streams.database.connection import Database, insert_new
from streams.database.erasures import Erased
from streams.database.tables import posts, trend_posts, trends
from streams.queue.state_store import lock_queue, post_rows, update_posts
from streams.queue.trends import trends_of
from streams.trends.clusters import Cluster

EXAMPLES = 3
_KEYS_AT_ONCE = 5000


@dataclass(frozen=True)
class TrendStore:
    """Clusters must not change during a call."""

    database: Database
    item_lifetime: timedelta

    async def raised_since(self, since: datetime) -> int:
        count = select(func.count()).where(trends.c.raised_at > since)
        return await self.database.read(lambda connection: connection.execute(count).scalar_one())

    async def recognize(self, clusters: Sequence[Cluster]) -> None:
        """Gives each the trend of most of its posts, as after a restart, or if their picture was raised."""
        if clusters:
            for cluster, trend in (await self.database.read(_known_trends, clusters)).items():
                cluster.trend = trend

    async def raise_trend(self, cluster: Cluster, now: datetime) -> bool:
        """Whether the trend is new."""

        def write(connection: Connection) -> tuple[str, bool]:
            lock_queue(connection)
            known = _known_trends(connection, [cluster]).get(cluster)
            if not (trend := known):
                insert_new(connection, trends, [{"id": (trend := uuid.uuid4().hex[:16]), "raised_at": now}])
            self._add_posts(connection, cluster, trend)
            return trend, not known

        cluster.trend, is_new = await self.database.write(write)
        cluster.unstored.clear()
        return is_new

    async def add_posts(self, raised: Sequence[Cluster]) -> None:
        def write(connection: Connection) -> None:
            lock_queue(connection)
            for cluster in raised:
                assert cluster.trend
                self._add_posts(connection, cluster, cluster.trend)

        if raised:
            await self.database.write(write)
        for cluster in raised:
            cluster.unstored.clear()

    def _add_posts(self, connection: Connection, cluster: Cluster, trend: str) -> None:
        new = [cluster.members[post].sighting for post in cluster.unstored]
        erased = Erased.load(connection, {key for each in new for key in (each.post, each.speaker)})
        rows = [
            {"post": each.post, "trend": trend, "content_hash": each.content_hash, "seen_at": each.seen_at}
            | {"is_most_typical": False}
            for each in new
            if not erased.withdraws_sighting(each)
        ]
        insert_new(connection, trend_posts, rows)
        # Those that have been checked already join the trend's claim.
        checked = post_rows(connection, [each.post for each in new])
        update_posts(connection, [*checked, *_fill_examples(connection, cluster, trend)], self.item_lifetime)


def _known_trends(connection: Connection, clusters: Sequence[Cluster]) -> dict[Cluster, str]:
    keys = in_batches({post for cluster in clusters for post in cluster.members}, _KEYS_AT_ONCE)
    stored = {post: its.trend for some in keys for post, its in trends_of(connection, some).items()}
    return {
        cluster: trend
        for cluster in clusters
        for trend, count in Counter(filter(None, map(stored.get, cluster.members))).most_common(1)
        if 2 * count >= len(cluster.members)
    }


def _fill_examples(connection: Connection, cluster: Cluster, trend: str) -> list[bytes]:
    """Gives the new ones. One that is deleted or erased is replaced, or the claim would leave the queue."""
    is_deleted = (
        select(posts).where(posts.c.post == trend_posts.c.post, posts.c.label == "retracted").exists()
    )
    have = connection.execute(select(func.count()).where(trend_posts.c.example_of == trend, ~is_deleted))
    if (missing := EXAMPLES - have.scalar_one()) <= 0:
        return []
    stored = trends_of(connection, cluster.members.keys())
    free = {post for post, its in stored.items() if its.trend == trend and not its.is_example}
    chosen = [each.post for each in _varied([each for each in cluster.most_typical() if each.post in free])]
    for place, post in enumerate(chosen[:missing], EXAMPLES - missing):
        values = {"example_of": trend, "is_most_typical": place == 0}
        connection.execute(update(trend_posts).where(trend_posts.c.post == post).values(values))
    return chosen[:missing]


def _varied(sightings: Sequence[Sighting]) -> list[Sighting]:
    """In their order, but those that repeat an author or a wording come last."""
    seen, repeats = set[bytes | str](), {}
    for each in sightings:
        marks = {each.speaker, each.words or each.content_hash}
        repeats[each.post] = bool(marks & seen)
        seen |= marks
    return sorted(sightings, key=lambda each: repeats[each.post])
