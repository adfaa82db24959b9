"""Which posts and authors have been erased, and which accounts deleted."""

from collections.abc import Collection, Iterable, MutableMapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Self

from sqlalchemy import Connection, select

from streams.core.erasure import Erasure
from streams.core.events import LabelEvent, author_of
from streams.core.fields import key_of
from streams.core.sighting import Sighting
from streams.database.tables import erasures


@dataclass(frozen=True)
class Erased:
    latest: MutableMapping[tuple[str, bytes], datetime] = field(default_factory=dict)
    """The time of each, by its kind and key."""

    @classmethod
    def load(cls, connection: Connection, keys: Collection[bytes] | None = None) -> Self:
        """Those that concern the posts and authors with these keys; by default, every erasure."""
        wanted = erasures.c.kind != "account" if keys is None else erasures.c.key.in_(keys)
        rows = connection.execute(select(erasures).where(wanted).order_by(erasures.c.at))
        return cls({(row.kind, row.key): row.at for row in rows})

    @classmethod
    def concerning(cls, connection: Connection, events: Iterable[LabelEvent]) -> Self:
        ids = {id for event in events for id in (event.post_id, author_of(event)) if id}
        return cls.load(connection, list(map(key_of, ids)))

    def add(self, erasure: Erasure) -> None:
        key = erasure.kind, bytes.fromhex(erasure.key)
        self.latest[key] = max(erasure.at, self.latest.get(key, erasure.at))

    def withdraws(self, event: LabelEvent) -> bool:
        return self.covers_event(event) or self.is_of_deleted_account(event)

    def covers(self, post_id: str | None, author: str | None, seen_at: datetime) -> bool:
        """A post stays erased for good. An author's later posts are not erased."""
        if post_id and ("post", key_of(post_id)) in self.latest:
            return True
        return self._is_after("author", _key(author), seen_at)

    def withdraws_sighting(self, sighting: Sighting) -> bool:
        return bool(self.latest) and (
            ("post", sighting.post) in self.latest
            or any(self._is_after(kind, sighting.author, sighting.seen_at) for kind in ("author", "account"))
        )

    def covers_event(self, event: LabelEvent) -> bool:
        return bool(self.latest) and self.covers(event.post_id, author_of(event), event.seen_at)

    def is_of_deleted_account(self, event: LabelEvent) -> bool:
        return bool(self.latest) and self._is_after("account", _key(author_of(event)), event.seen_at)

    def _is_after(self, kind: str, author: bytes | None, seen_at: datetime) -> bool:
        at = self.latest.get((kind, author)) if author else None
        return at is not None and seen_at <= at


def _key(author: str | None) -> bytes | None:
    return key_of(author) if author else None
