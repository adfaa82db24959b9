"""Gathers posts into clusters, within fixed memory."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import numpy as np

from streams.core.sighting import Sighting
from streams.int8.text_model import Vector
from streams.trends.centres import Centres
from streams.trends.cluster import WIDTHS, Cluster, Kind, Member, unit_vectors

MOST_POSTS = 2000
"""Of one cluster. The oldest make room."""
_POSTS_OF_AN_AUTHOR, _SEARCH_EVERY = 5, 32
_MOST_OF_ONE_AUTHOR, _MOST_OF_SEVERAL = 12_000, 8_000
# The mean cosine at which two clusters merge. For pictures it is Meta's advice for copies: 31 bits of 256.
_MERGE_AT: dict[Kind, float] = {"words": 0.47, "picture": 0.757}


class Clusters:
    """Of one kind. `on_change` is told each post that gains or loses a place, or gains company."""

    def __init__(self, kind: Kind, on_change: Callable[[bytes], None]) -> None:
        self._kind, self._on_change = kind, on_change
        self._width, least_cosine = WIDTHS[kind], _MERGE_AT[kind]
        self._centres = Centres[Cluster](
            self._width, _MOST_OF_ONE_AUTHOR + _MOST_OF_SEVERAL + 2, least_cosine
        )
        self._prepared: dict[bytes, Vector] = {}
        """The unit vectors of the codes that are being added."""
        self._of_post: dict[bytes, list[Cluster]] = {}
        # Each in the order of its last change. Unrelated posts, however many, push out no shared cluster.
        self._of_one_author, self._of_several = OrderedDict[Cluster, None](), OrderedDict[Cluster, None]()
        self.changed: set[Cluster] = set()
        """Those of several authors, or raised. The reader clears it."""

    def __len__(self) -> int:
        return len(self._of_one_author) + len(self._of_several)

    def of_post(self, post: bytes) -> list[Cluster]:
        return self._of_post.get(post, [])

    @contextmanager
    def prepared_for(self, sightings: Iterable[Sighting]) -> Iterator[None]:
        """Makes `add` quick for these."""
        codes = [code for sighting in sightings for code in self._codes(sighting)]
        vectors = unit_vectors(self._kind, codes)
        self._prepared = dict(zip(codes, vectors, strict=True))
        with self._centres.scanned_for(vectors):
            yield

    def add(self, sighting: Sighting) -> None:
        """The post starts as a cluster of its own, which merges with its nearest while one is near enough."""
        for code in self._codes(sighting):
            cluster = Cluster(self._kind, np.zeros(self._width, np.float32))
            self._join(cluster, Member(sighting, code))
            self._update(cluster)
            while (other := self._centres.nearest(cluster)) and not _are_apart(cluster, other):
                cluster = self._merge(cluster, other)
                # One post hardly moves a large cluster's centre.
                if len(cluster.members) > _SEARCH_EVERY and sighting.post[0] % _SEARCH_EVERY:
                    break
            self._make_room()

    def remove(self, post: bytes) -> None:
        for cluster in list(self.of_post(post)):
            self._leave(cluster, post)
            self._update(cluster)

    def split_off(self, core: Cluster, cluster: Cluster) -> None:
        for post in core.members:
            self._leave(cluster, post)
            self._note_place(core, post)
        self._update(cluster)
        self._update(core)
        self._make_room()

    def _codes(self, sighting: Sighting) -> Iterator[bytes]:
        return iter(sighting.pictures) if self._kind == "picture" else filter(None, [sighting.words])

    def _make_room(self) -> None:
        for order, most in (self._of_one_author, _MOST_OF_ONE_AUTHOR), (self._of_several, _MOST_OF_SEVERAL):
            while len(order) > most:
                self._empty(next(iter(order)))

    def _merge(self, one: Cluster, other: Cluster) -> Cluster:
        kept, merged = sorted([other, one], key=lambda each: (not each.trend, -len(each.members)))
        if len(kept.authors) == 1:
            for post in kept.members:
                self._on_change(post)
        for post, member in self._empty(merged).items():
            if (
                post not in kept.members
                and kept.authors.get(member.sighting.speaker, 0) < _POSTS_OF_AN_AUTHOR
            ):
                self._join(kept, member)
        while len(kept.members) > MOST_POSTS:
            self._leave(kept, next(iter(kept.members)))
        self._update(kept)
        return kept

    def _empty(self, cluster: Cluster) -> dict[bytes, Member]:
        members, cluster.members, cluster.authors = cluster.members, {}, {}
        for post in members:
            self._forget_place(cluster, post)
        self._update(cluster)
        return members

    def _join(self, cluster: Cluster, member: Member) -> None:
        if (vector := self._prepared.get(member.code)) is None:
            (vector,) = unit_vectors(self._kind, [member.code])
        cluster.add(member, vector)
        self._note_place(cluster, member.sighting.post)

    def _note_place(self, cluster: Cluster, post: bytes) -> None:
        self._of_post.setdefault(post, []).append(cluster)
        self._on_change(post)

    def _leave(self, cluster: Cluster, post: bytes) -> None:
        cluster.remove(post)
        self._forget_place(cluster, post)

    def _forget_place(self, cluster: Cluster, post: bytes) -> None:
        self._of_post[post].remove(cluster)
        if not self._of_post[post]:
            del self._of_post[post]
        self._on_change(post)

    def _update(self, cluster: Cluster) -> None:
        self._of_one_author.pop(cluster, None)
        self._of_several.pop(cluster, None)
        if not cluster.members:
            self._centres.remove(cluster)
            self.changed.discard(cluster)
            return
        self._centres.put(cluster, cluster.total / len(cluster.members))
        is_shared = len(cluster.authors) > 1 or cluster.trend
        (self._of_several if is_shared else self._of_one_author)[cluster] = None
        if is_shared:
            self.changed.add(cluster)


def _are_apart(one: Cluster, other: Cluster) -> bool:
    """A trend does not take in the subject or the trend that it may have been split from."""
    if one.trend and other.trend:
        return one.trend != other.trend
    return bool((one.trend and other.is_a_subject) or (other.trend and one.is_a_subject))
