"""Posts that say the same thing, or carry the same picture."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from streams.core.sighting import PICTURE_BITS, WORDS_WIDTH, Sighting
from streams.int8.text_model import Vector

Kind = Literal["words", "picture"]
WIDTHS: dict[Kind, int] = {"words": WORDS_WIDTH, "picture": PICTURE_BITS}

_LEAST_COHESION = 0.55
_SEEDS_OF_A_CORE, _NEAR_IN_A_CORE = 100, 0.7
SAME = 0.85
"""The cosine of two centres, above which they are one claim or picture."""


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

    @property
    def centre(self) -> Vector:
        return self.total / np.float32(np.linalg.norm(self.total) or 1)

    @property
    def is_a_subject(self) -> bool:
        """Whether its posts share too little to be one claim."""
        return len(self.members) > 1 and self.cohesion < _LEAST_COHESION

    def typicality_of(self, posts: Iterable[bytes]) -> list[tuple[Sighting, float]]:
        """The cosine with the centre, less 1 if it repeats the author or the words of a nearer post."""
        members, seen, scored = [self.members[post] for post in posts], set[bytes | str](), []
        cosines = unit_vectors(self.kind, [member.code for member in members]) @ self.centre
        for place in np.argsort(-cosines):
            sighting = members[place].sighting
            marks = {sighting.speaker, sighting.words or sighting.content_hash}
            scored.append((sighting, float(cosines[place]) - bool(marks & seen)))
            seen |= marks
        return scored

    def core(self, unlike: Vector | None = None) -> Cluster:
        """A copy of its largest group of posts that are very like one of its newest.

        `unlike` is a centre from which the group must differ. It is empty if there is no such group.
        """
        members, core = list(self.members.values()), Cluster(self.kind, np.zeros_like(self.total))
        vectors = unit_vectors(self.kind, [member.code for member in members])
        groups = vectors[-_SEEDS_OF_A_CORE:] @ vectors.T >= _NEAR_IN_A_CORE
        if unlike is not None:
            groups &= vectors @ unlike < SAME
            totals = groups @ vectors
            groups[totals @ unlike >= SAME * np.linalg.norm(totals, axis=1)] = False
        for place in groups[groups.sum(1).argmax()].nonzero()[0]:
            core.add(members[place], vectors[place])
        return core

    def add(self, member: Member, unit_vector: Vector) -> None:
        sighting = member.sighting
        self.members[sighting.post] = member
        self.authors[sighting.speaker] = self.authors.get(sighting.speaker, 0) + 1
        self.total += unit_vector
        self.total_worthiness += sighting.worthiness
        self.unstored.add(sighting.post)

    def remove(self, post: bytes) -> None:
        sighting, code = self.members.pop(post)
        self.authors[sighting.speaker] -= 1
        if not self.authors[sighting.speaker]:
            del self.authors[sighting.speaker]
        self.total -= unit_vectors(self.kind, [code])[0]
        self.total_worthiness -= sighting.worthiness
        self.unstored.discard(post)


def unit_vectors(kind: Kind, codes: Iterable[bytes]) -> Vector:
    data = np.frombuffer(b"".join(codes), np.uint8)
    numbers = data.view(np.int8) if kind == "words" else np.unpackbits(data) - 0.5
    rows = numbers.astype(np.float32).reshape(-1, WIDTHS[kind])
    units: Vector = rows / np.sqrt(np.maximum(np.vecdot(rows, rows, keepdims=True), 1))
    return units
