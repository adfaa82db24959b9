"""Raised trends in the database. It is their one record, so no restart raises a trend twice."""

import uuid
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import batched

import numpy as np
from sqlalchemy import Connection, func, select

from streams.database.connection import AnyRow, Database, insert_new
from streams.database.erasures import Erased
from streams.database.tables import posts, trend_posts, trends
from streams.int8.text_model import Vector
from streams.queue.claim_store import decided_among
from streams.queue.state_store import lock_queue, post_rows, update_examples, update_posts
from streams.queue.trends import TrendPost, remove_from_trends, trends_of
from streams.trends.cluster import SAME, Cluster

_KEYS_AT_ONCE = 5000
# A trend's example that is still to be checked, or was queued as a post of the trend's own claim.
_FOR_MODERATORS = (
    select(trend_posts.c.example_of)
    .outerjoin(posts, posts.c.post == trend_posts.c.post)
    .where(
        trend_posts.c.example_of.is_not(None),
        posts.c.claim_id.is_(None)
        | ((posts.c.claim_id == trend_posts.c.example_of) & (posts.c.label != "supported")),
    )
)


@dataclass(frozen=True)
class TrendStore:
    """Clusters must not change during a call."""

    database: Database
    item_lifetime: timedelta

    async def raised_since(self, since: datetime) -> int:
        """Without those that were found to be supported, or to be a known claim."""
        count = select(func.count()).where(trends.c.raised_at > since, trends.c.id.in_(_FOR_MODERATORS))
        return await self.database.read(lambda connection: connection.execute(count).scalar_one())

    async def closed_centres(self, clusters: Sequence[Cluster]) -> dict[str, Vector]:
        """Of their trends that are closed, as they were when they were raised."""

        def read(connection: Connection) -> dict[str, Vector]:
            rows = connection.execute(select(trends).where(trends.c.id.in_(_closed(connection, ids))))
            return {row.id: _centre_of(row) for row in rows}

        ids = {cluster.trend for cluster in clusters if cluster.trend}
        return await self.database.read(read) if ids else {}

    async def recognize(self, clusters: Sequence[Cluster]) -> None:
        """Gives each its trend, if that was raised before a restart or a pause."""
        if clusters:
            for cluster, trend in (await self.database.read(_known_trends, clusters)).items():
                cluster.trend = trend

    async def raise_trend(self, cluster: Cluster, threshold: int, now: datetime) -> bool:
        """Whether it did. It does not while too few of the authors are outside open trends."""

        def write(connection: Connection) -> tuple[str | None, bool]:
            lock_queue(connection)
            if known := _known_trends(connection, [cluster]).get(cluster):
                self._add_posts(connection, {cluster: known})
                return known, False
            counted = trends_of(connection, cluster.members.keys())
            closed = _closed(connection, {its.trend for its in counted.values()})
            unseen = {post for post, its in counted.items() if its.trend in closed and not its.is_example}
            free = [
                m.sighting for post, m in cluster.members.items() if post not in counted or post in unseen
            ]
            if len({sighting.speaker for sighting in free}) < threshold:
                return None, False
            remove_from_trends(connection, unseen)
            trend, centre = uuid.uuid4().hex[:16], cluster.centre.astype(np.float16).tobytes()
            insert_new(
                connection, trends, [{"id": trend, "raised_at": now, "kind": cluster.kind, "centre": centre}]
            )
            self._add_posts(connection, {cluster: trend})
            return trend, True

        cluster.trend, is_new = await self.database.write(write)
        if cluster.trend:
            cluster.unstored.clear()
        return is_new

    async def add_posts(self, raised: Sequence[Cluster]) -> None:
        def write(connection: Connection) -> None:
            lock_queue(connection)
            self._add_posts(connection, {cluster: cluster.trend for cluster in raised if cluster.trend})

        if raised:
            await self.database.write(write)
        for cluster in raised:
            cluster.unstored.clear()

    def _add_posts(self, connection: Connection, trend_of: Mapping[Cluster, str]) -> None:
        new = [(trend, *each) for its, trend in trend_of.items() for each in its.typicality_of(its.unstored)]
        for some in batched(new, _KEYS_AT_ONCE):
            erased = Erased.load(
                connection, {key for _, each, _ in some for key in (each.post, each.speaker)}
            )
            rows = [
                {
                    "post": each.post,
                    "trend": trend,
                    "content_hash": each.content_hash,
                    "seen_at": each.seen_at,
                }
                | {"typicality": typicality, "is_most_typical": False}
                for trend, each, typicality in some
                if not erased.withdraws_sighting(each)
            ]
            insert_new(connection, trend_posts, rows)
            # Those that have been checked already join the trend's claim.
            checked = post_rows(connection, [each.post for _, each, _ in some])
            update_posts(connection, checked, self.item_lifetime)
        update_examples(connection, set(trend_of.values()), self.item_lifetime)


def _known_trends(connection: Connection, clusters: Sequence[Cluster]) -> dict[Cluster, str]:
    raised = {row.id: row for row in connection.execute(select(trends))}
    keys = batched({post for cluster in clusters for post in cluster.members}, _KEYS_AT_ONCE)
    counted = {post: its for some in keys for post, its in trends_of(connection, some).items()}
    centres = {id: _centre_of(row) for id, row in raised.items()}
    closed = _closed(connection, {its.trend for its in counted.values()})
    known = {}
    for cluster in clusters:
        centre = cluster.centre
        alike = (
            id for id, row in raised.items() if row.kind == cluster.kind and centres[id] @ centre >= SAME
        )
        if trend := _trend_of_most(cluster, counted, raised, closed) or next(alike, None):
            known[cluster] = trend
    return known


def _trend_of_most(
    cluster: Cluster, counted: Mapping[bytes, TrendPost], raised: Mapping[str, AnyRow], closed: set[str]
) -> str | None:
    """Words and a picture are one trend only if they share an example: a logo comes with many claims."""
    its = [counted[post] for post in cluster.members if post in counted]
    for trend, count in Counter(each.trend for each in its).most_common(1):
        is_same_kind = trend in raised and raised[trend].kind == cluster.kind
        has_example = any(each.is_example and each.trend == trend for each in its)
        if 2 * count >= len(cluster.members) and (trend not in closed if is_same_kind else has_example):
            return trend
    return None


def _closed(connection: Connection, ids: set[str]) -> set[str]:
    """Those of these trends at which no moderator will look any more."""
    shown = connection.scalars(_FOR_MODERATORS.where(trend_posts.c.example_of.in_(ids)))
    return ids.difference(shown) | decided_among(connection, ids)


def _centre_of(row: AnyRow) -> Vector:
    return np.frombuffer(row.centre, np.float16).astype(np.float32)
