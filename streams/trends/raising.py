"""Which clusters are spreading claims, and which of those are raised within the daily cap."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import structlog

from streams import metrics
from streams.trends.cluster import Cluster
from streams.trends.clusters import MOST_POSTS
from streams.trends.store import TrendStore

IS_A_CLAIM = 0.6
_FEWEST_AUTHORS, _AUTHORS_BY_ROOT = 5, 0.3
_MOST_AUTHORS = MOST_POSTS // 2
_GROWTH_OVER = timedelta(hours=1)

log = structlog.get_logger()


def default_threshold(sightings: int) -> int:
    """In authors, from the sightings in the window. More traffic repeats more by chance."""
    return min(max(_FEWEST_AUTHORS, round(_AUTHORS_BY_ROOT * math.sqrt(sightings))), _MOST_AUTHORS)


def authors_needed(threshold: int, per_day: int, raised: int) -> float:
    """Once half of the cap is used, each trend needs more authors. That keeps room for the fastest."""
    if raised >= per_day:
        return math.inf
    return min(threshold * max(per_day / (2 * (per_day - raised)), 1), _MOST_AUTHORS)


def is_spreading(cluster: Cluster, threshold: int) -> bool:
    """A picture counts whatever is written beside it."""
    return len(cluster.authors) >= threshold and (
        cluster.kind == "picture" or (cluster.worthiness >= IS_A_CLAIM and not cluster.is_a_subject)
    )


@dataclass
class Raiser:
    store: TrendStore
    per_day: int
    _waiting: set[Cluster] = field(default_factory=set)
    """Spreading, and not yet raised."""

    async def update(self, changed: Sequence[Cluster], threshold: int, now: datetime) -> None:
        """Raises what is due, and stores the new posts of what was raised. After a failure, call it again."""
        new = [c for c in changed if not (c.trend or c in self._waiting) and is_spreading(c, threshold)]
        await self.store.recognize(new)
        await self.store.add_posts([cluster for cluster in changed if cluster.trend and cluster.unstored])
        self._waiting = {c for c in (*self._waiting, *new) if not c.trend and is_spreading(c, threshold)}
        if self._waiting:
            await self._raise_fastest(threshold, now)
        metrics.TRENDS_WAITING.set(len(self._waiting))

    async def _raise_fastest(self, threshold: int, now: datetime) -> None:
        raised = await self.store.raised_since(now - timedelta(days=1))

        def is_due(cluster: Cluster) -> bool:
            return len(cluster.authors) >= authors_needed(threshold, self.per_day, raised)

        for cluster in filter(
            is_due, sorted(filter(is_due, self._waiting), key=lambda c: (-_growth(c, now), c.kind != "words"))
        ):
            if await self.store.raise_trend(cluster, threshold, now):
                raised += 1
                metrics.TRENDS_RAISED.labels(cluster.kind).inc()
                log.info("a claim is spreading", claim=cluster.trend, authors=len(cluster.authors))
            self._waiting.remove(cluster)


def _growth(cluster: Cluster, now: datetime) -> int:
    sightings = (member.sighting for member in cluster.members.values())
    return len({each.speaker for each in sightings if each.screened_at > now - _GROWTH_OVER})
