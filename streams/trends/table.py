"""What the window keeps over a restart, in one of Faust's windowed tables."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, cast

import faust
from faust.tables.wrappers import WindowWrapper
from pydantic import ValidationError

from streams.core.sighting import Sighting
from streams.kafka.admin.topics import TRENDS_TABLE

_SLOT = timedelta(minutes=5)
_COUNT = "count"


class OnePartitionTable(faust.Table[Any, Any]):
    def partition_for_key(self, key: Any) -> int:
        """Faust takes the current event's, and there is none after `take`, or in a timer."""
        return 0


class _Slots(faust.TumblingWindow):
    expires = None
    """Faust's compiled window makes this 0, and the table would then remember every write for ever."""


class WindowTable:
    """Its keys are posts, so a record that is read again after a crash is not counted twice.

    Only the count of all sightings may then be a little high.
    """

    def __init__(self, app: faust.App, length: timedelta) -> None:
        self._length = length
        self.table = app.Table(TRENDS_TABLE, partitions=1, value_type=bytes)
        # Faust's own expiry passes over recovered keys, and remembers every write. So `save` deletes them.
        self._slots = cast(WindowWrapper, self.table.using_window(_Slots(_SLOT)))
        self._saved: dict[bytes, Sighting] = {}
        self._counts: dict[float, int] = {}
        """By the start of their slot."""

    def load(self) -> list[Sighting]:
        """Oldest first. Call it once Faust has recovered the table."""
        self._saved, self._counts = {}, {}
        for (key, (start, _)), value in self.table.items():
            if key == _COUNT:
                self._counts[start] = int(value)
            else:
                with suppress(ValidationError):
                    sighting = Sighting.model_validate_json(value)
                    self._saved.setdefault(sighting.post, sighting)
        return sorted(self._saved.values(), key=lambda each: each.screened_at)

    def save(self, changes: Iterable[tuple[bytes, Sighting | None]]) -> None:
        for post, sighting in changes:
            if (saved := self._saved.pop(post, None)) and saved is not sighting:
                del self._slots.relative_to(saved.screened_at)[post.hex()]
            if sighting and saved is not sighting:
                self._slots.relative_to(sighting.screened_at)[post.hex()] = (
                    sighting.model_dump_json().encode()
                )
            if sighting:
                self._saved[post] = sighting

    def count(self, new: int, now: datetime) -> int:
        """Adds to the count of sightings, and gives that of the window."""
        seconds = _SLOT.total_seconds()
        if new:
            start = now.timestamp() // seconds * seconds
            self._counts[start] = self._counts.get(start, 0) + new
            self._slots.relative_to(now)[_COUNT] = b"%d" % self._counts[start]
        oldest = (now - self._length).timestamp() - seconds
        for start in [start for start in self._counts if start <= oldest]:
            del self._counts[start], self._slots.relative_to(float(start))[_COUNT]
        return sum(self._counts.values())
