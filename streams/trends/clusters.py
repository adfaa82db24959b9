"""Gathers the posts that say the same thing, or carry the same picture, within fixed memory."""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from streams.core.sighting import PICTURE_BITS, WORDS_WIDTH, Sighting
from streams.int8.text_model import Vector
from streams.trends.centres import Centres

Kind = Literal["words", "picture"]

MOST_POSTS = 2000
"""Of one cluster. The oldest make room."""
_POSTS_OF_AN_AUTHOR = 5
_MOST_OF_ONE_AUTHOR, _MOST_OF_SEVERAL = 12_000, 8_000
# The second is 31 of a PDQ hash's 256 bits, Meta's advice for copies.
_SHAPES: dict[Kind, tuple[int, float]] = {"words": (WORDS_WIDTH, 0.47), "picture": (PICTURE_BITS, 0.757)}


class Member(NamedTuple):
    sighting: Sighting
    code: bytes
    """Its words, or one of its pictures."""


@dataclass(eq=False, slots=True)
class Cluster:
    kind: Kind
    total: Vector
    """Of its members' unit vectors."""
    members: dict[bytes, Member] = field(default_factory=dict)
    authors: dict[bytes, int] = field(default_factory=dict)
    """How many of its posts each has."""
    total_worthiness: float = 0
    trend: str | None = None
    """Set once it has been raised."""
    unstored: set[bytes] = field(default_factory=set)
    """The members that the database has not been given."""

    @property
    def worthiness(self) -> float:
        return self.total_worthiness / len(self.members)

    @property
    def cohesion(self) -> float:
        """The mean cosine of two of its posts."""
        count = len(self.members)
        return float((self.total**2).sum() - count) / max(count * (count - 1), 1)

    def most_typical(self) -> list[Sighting]:
        """All of its posts, those nearest to the centre first."""
        members = sorted(self.members.values(), key=lambda m: -(_unit(self.kind, m.code) * self.total).sum())
        return [member.sighting for member in members]


class Clusters:
    """Of one kind. `on_change` is told each post that gains or loses a place, or gains company."""

    def __init__(self, kind: Kind, on_change: Callable[[bytes], None]) -> None:
        self._kind, self._on_change = kind, on_change
        self._width, least_cosine = _SHAPES[kind]
        self._centres = Centres[Cluster](
            self._width, _MOST_OF_ONE_AUTHOR + _MOST_OF_SEVERAL + 1, least_cosine
        )
        self._of_post: dict[bytes, list[Cluster]] = {}
        # Each in the order of its last change. Unrelated posts, however many, push out no shared cluster.
        self._of_one_author, self._of_several = OrderedDict[Cluster, None](), OrderedDict[Cluster, None]()
        self.changed: set[Cluster] = set()
        """Those of several authors, or raised. The reader clears it."""

    def __len__(self) -> int:
        return len(self._of_one_author) + len(self._of_several)

    def of_post(self, post: bytes) -> list[Cluster]:
        return self._of_post.get(post, [])

    def add(self, sighting: Sighting) -> None:
        """The post starts as a cluster of its own, which merges with its nearest while one is near enough."""
        for code in self._codes(sighting):
            cluster = Cluster(self._kind, np.zeros(self._width, np.float32))
            self._join(cluster, Member(sighting, code))
            self._update(cluster)
            while other := self._centres.nearest(cluster):
                cluster = self._merge(cluster, other)
            for order, most in (
                (self._of_one_author, _MOST_OF_ONE_AUTHOR),
                (self._of_several, _MOST_OF_SEVERAL),
            ):
                while len(order) > most:
                    self._empty(next(iter(order)))

    def remove(self, post: bytes) -> None:
        for cluster in list(self.of_post(post)):
            self._leave(cluster, post)
            self._update(cluster)

    def _codes(self, sighting: Sighting) -> Iterator[bytes]:
        return iter(sighting.pictures) if self._kind == "picture" else filter(None, [sighting.words])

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
        sighting = member.sighting
        cluster.members[sighting.post] = member
        cluster.authors[sighting.speaker] = cluster.authors.get(sighting.speaker, 0) + 1
        cluster.total += _unit(self._kind, member.code)
        cluster.total_worthiness += sighting.worthiness
        cluster.unstored.add(sighting.post)
        self._of_post.setdefault(sighting.post, []).append(cluster)
        self._on_change(sighting.post)

    def _leave(self, cluster: Cluster, post: bytes) -> None:
        sighting, code = cluster.members.pop(post)
        cluster.authors[sighting.speaker] -= 1
        if not cluster.authors[sighting.speaker]:
            del cluster.authors[sighting.speaker]
        cluster.total -= _unit(self._kind, code)
        cluster.total_worthiness -= sighting.worthiness
        self._forget_place(cluster, post)

    def _forget_place(self, cluster: Cluster, post: bytes) -> None:
        cluster.unstored.discard(post)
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


def _unit(kind: Kind, code: bytes) -> Vector:
    if kind == "words":
        vector = np.frombuffer(code, np.int8).astype(np.float32)
    else:
        vector = np.unpackbits(np.frombuffer(code, np.uint8)).astype(np.float32) - np.float32(0.5)
    return vector / np.float32(np.sqrt(vector @ vector) or 1)
