"""The sightings of the last few hours, in clusters. Giving it a record twice changes nothing."""

import heapq
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from itertools import batched
from typing import get_args

from cachetools import LRUCache

from streams.core.erasure import Erasure
from streams.core.sighting import Sighting
from streams.database.erasures import Erased
from streams.int8.text_model import Vector
from streams.trends.cluster import Cluster, Kind
from streams.trends.clusters import Clusters
from streams.trends.raising import is_spreading

_MOST_SIGHTINGS, _ADDED_AT_ONCE = 100_000, 64
_ERASURES_REMEMBERED, _DELETES_REMEMBERED = 100_000, 100_000


class Window:
    def __init__(self, length: timedelta) -> None:
        self._length = length
        self._sightings: dict[bytes, Sighting] = {}
        self._by_age: list[tuple[datetime, bytes]] = []
        """A heap. It also holds posts that have left since."""
        self._touched: set[bytes] = set()
        self._erased = Erased(LRUCache(_ERASURES_REMEMBERED))
        self._deleted = LRUCache[bytes, None](_DELETES_REMEMBERED)
        self.clusters = {kind: Clusters(kind, self._touched.add) for kind in get_args(Kind)}

    def add(self, sightings: Iterable[Sighting], now: datetime) -> int:
        """Gives how many are new, and count."""
        counted = 0
        for some in batched(sightings, _ADDED_AT_ONCE):
            with self.clusters["words"].prepared_for(some), self.clusters["picture"].prepared_for(some):
                counted += sum(self._add(sighting, now) for sighting in some)
        return counted

    def _add(self, sighting: Sighting, now: datetime) -> bool:
        self._touched.add(sighting.post)
        is_empty = not (sighting.words or sighting.pictures)
        if sighting.is_deleted:
            self._deleted[sighting.post] = None
        if earlier := self._sightings.get(sighting.post):
            is_repeat = not is_empty and (earlier.content_hash, earlier.pictures) == (
                sighting.content_hash,
                sighting.pictures,
            )
            if is_repeat or (earlier.seen_at > sighting.seen_at and not sighting.is_deleted):
                return False
            self._remove(sighting.post)
        is_gone = sighting.post in self._deleted or self._erased.withdraws_sighting(sighting)
        if is_empty or is_gone or sighting.screened_at <= now - self._length:
            return False
        self._sightings[sighting.post] = sighting
        heapq.heappush(self._by_age, (sighting.screened_at, sighting.post))
        for clusters in self.clusters.values():
            clusters.add(sighting)
        return True

    def erase(self, erasures: Iterable[Erasure]) -> None:
        """They also hold for sightings that are read later."""
        keys = set()
        for erasure in erasures:
            self._erased.add(erasure)
            keys.add(bytes.fromhex(erasure.key))
        named = [each for post, each in self._sightings.items() if post in keys or each.author in keys]
        for post in [each.post for each in named if self._erased.withdraws_sighting(each)]:
            self._remove(post)

    def expire(self, now: datetime) -> None:
        oldest = now - self._length
        while self._by_age and (self._by_age[0][0] <= oldest or len(self._sightings) > _MOST_SIGHTINGS):
            screened_at, post = heapq.heappop(self._by_age)
            if post in self._sightings and self._sightings[post].screened_at == screened_at:
                self._remove(post)
        if len(self._by_age) > 2 * _MOST_SIGHTINGS:
            self._by_age = sorted((each.screened_at, post) for post, each in self._sightings.items())

    def split_off_claims(self, threshold: int, closed: Mapping[str, Vector]) -> None:
        """Many posts on its subject must not hide a claim, nor may a closed trend, with this centre."""
        words = self.clusters["words"]
        for cluster in [each for each in words.changed if len(each.authors) >= threshold]:
            may_hide = cluster.trend in closed if cluster.trend else not is_spreading(cluster, threshold)
            if may_hide and is_spreading(core := cluster.core(closed.get(cluster.trend or "")), threshold):
                words.split_off(core, cluster)

    def changed_clusters(self) -> list[Cluster]:
        return [cluster for clusters in self.clusters.values() for cluster in clusters.changed]

    def forget_changes(self) -> None:
        for clusters in self.clusters.values():
            clusters.changed.clear()

    def take_changed_posts(self) -> Iterator[tuple[bytes, Sighting | None]]:
        """Each with its sighting, if it is worth keeping over a restart: another author says the same."""
        while self._touched:
            post = self._touched.pop()
            its = [cluster for clusters in self.clusters.values() for cluster in clusters.of_post(post)]
            if not its:
                self._sightings.pop(post, None)
            yield post, self._sightings[post] if any(len(each.authors) > 1 for each in its) else None

    def _remove(self, post: bytes) -> None:
        del self._sightings[post]
        for clusters in self.clusters.values():
            clusters.remove(post)
