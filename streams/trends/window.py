"""The sightings of the last few hours, in clusters. Giving it a record twice changes nothing."""

import heapq
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import get_args

from cachetools import LRUCache

from streams.core.batches import in_batches
from streams.core.erasure import Erasure
from streams.core.sighting import Sighting
from streams.database.erasures import Erased
from streams.trends.cluster import Cluster, Kind
from streams.trends.clusters import Clusters
from streams.trends.raising import is_spreading

_MOST_SIGHTINGS, _ADDED_AT_ONCE = 100_000, 64
_ERASURES_REMEMBERED = 100_000


class Window:
    def __init__(self, length: timedelta) -> None:
        self._length = length
        self._sightings: dict[bytes, Sighting] = {}
        self._by_age: list[tuple[datetime, bytes]] = []
        """A heap. It also holds posts that have left since."""
        self._touched: set[bytes] = set()
        self._erased = Erased(LRUCache(_ERASURES_REMEMBERED))
        self.clusters = {kind: Clusters(kind, self._touched.add) for kind in get_args(Kind)}

    def add(self, sightings: Iterable[Sighting], now: datetime) -> int:
        """Gives how many are new, and count."""
        counted = 0
        for some in in_batches(sightings, _ADDED_AT_ONCE):
            with self.clusters["words"].prepared_for(some), self.clusters["picture"].prepared_for(some):
                counted += sum(self._add(sighting, now) for sighting in some)
        return counted

    def _add(self, sighting: Sighting, now: datetime) -> bool:
        self._touched.add(sighting.post)
        is_empty = not (sighting.words or sighting.pictures)
        if earlier := self._sightings.get(sighting.post):
            is_repeat = not is_empty and (earlier.content_hash, earlier.pictures) == (
                sighting.content_hash,
                sighting.pictures,
            )
            if is_repeat or earlier.seen_at > sighting.seen_at:
                return False
            self._remove(sighting.post)
        if is_empty or sighting.seen_at <= now - self._length or self._erased.withdraws_sighting(sighting):
            return False
        self._sightings[sighting.post] = sighting
        heapq.heappush(self._by_age, (sighting.seen_at, sighting.post))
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
            seen_at, post = heapq.heappop(self._by_age)
            if post in self._sightings and self._sightings[post].seen_at == seen_at:
                self._remove(post)
        if len(self._by_age) > 2 * _MOST_SIGHTINGS:
            self._by_age = sorted((each.seen_at, post) for post, each in self._sightings.items())

    def split_off_claims(self, threshold: int) -> None:
        """Many posts on its subject must not hide a claim."""
        words = self.clusters["words"]
        for cluster in list(words.changed):
            is_passed_over = len(cluster.authors) >= threshold and not is_spreading(cluster, threshold)
            if is_passed_over and not cluster.trend and is_spreading(core := cluster.core(), threshold):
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
