"""The records that were read from a firehose, until Kafka confirms them."""

import asyncio
from collections import deque
from dataclasses import dataclass, field

from streams.firehose.source import Cursor
from streams.kafka.records import Message

_BATCH_BYTES = 2 * 2**20
_BATCHES = 32
_RECORD_BYTES = 200


@dataclass
class Batch:
    cursor: Cursor | None
    records: list[Message] = field(default_factory=list)
    size: int = 0


class Buffer:
    def __init__(self) -> None:
        self._batches = deque[Batch]()
        self._filling: Batch | None = None
        self._changed = asyncio.Event()

    def __len__(self) -> int:
        """In batches."""
        return len(self._batches)

    @property
    def records(self) -> int:
        return sum(len(batch.records) for batch in self._batches)

    async def add(self, record: Message | None, cursor: Cursor | None) -> None:
        """Waits while the buffer is full."""
        if not self._filling or self._filling.size >= _BATCH_BYTES:
            await self._wait_for_length(range(_BATCHES))
            self._batches.append(filling := Batch(cursor))
            self._filling = filling
            self._changed.set()
        self._filling.cursor = cursor
        if record:
            self._filling.records.append(record)
            self._filling.size += len(record.value or b"") + _RECORD_BYTES

    async def oldest(self) -> Batch:
        """Nothing more is added to it. It stays until `remove_oldest`."""
        await self._wait_for_length(range(1, _BATCHES + 1))
        if self._batches[0] is self._filling:
            self._filling = None
        return self._batches[0]

    def remove_oldest(self) -> Batch:
        self._changed.set()
        return self._batches.popleft()

    async def emptied(self) -> None:
        await self._wait_for_length(range(1))

    async def _wait_for_length(self, lengths: range) -> None:
        while len(self) not in lengths:
            self._changed.clear()
            await self._changed.wait()
