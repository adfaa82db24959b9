"""Looks ahead in the queue topic, for posts that have changed again."""

import asyncio
import time
from collections import OrderedDict

from aiokafka import ConsumerRecord, TopicPartition

from streams.kafka.cluster import Cluster
from streams.kafka.reading.tail import Tail
from streams.queue.items import QueueChange

_FRESH_SECONDS, _LONGEST_READ_SECONDS = 0.1, 2
# Changes are sent side by side, so they are not asked about in the order of their offsets.
_OFFSETS_BACK = 50_000


class LaterChanges:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._partitions: dict[TopicPartition, _Partition] = {}

    async def supersede(self, change: QueueChange) -> bool:
        """Whether its post has changed again since."""
        if not (at := change.record):
            return False
        if (key := TopicPartition(at.topic, at.partition)) not in self._partitions:
            self._partitions[key] = _Partition(self._cluster, key)
        return await self._partitions[key].has_later(change.entry.post_id.encode(), at.offset)

    async def aclose(self) -> None:
        await asyncio.gather(*(partition.tail.aclose() for partition in self._partitions.values()))


class _Partition:
    def __init__(self, cluster: Cluster, partition: TopicPartition) -> None:
        self.tail, self._partition = Tail(cluster, self._note), partition
        self._reading = asyncio.Lock()
        self._last_offsets = OrderedDict[bytes, int]()
        self._known, self._read_at = range(0), float("-inf")
        """The offsets that `_last_offsets` covers, and when the partition ended there."""

    async def has_later(self, key: bytes, offset: int) -> bool:
        async with self._reading:
            if (
                not self._known.start <= offset + 1 <= self._known.stop + _OFFSETS_BACK
                or not self._known.stop
            ):
                self._last_offsets.clear()
                self._known = range(offset + 1, offset + 1)
                self._read_at = float("-inf")
            oldest = _FRESH_SECONDS if offset < self._known.stop else 0
            # It reads again if this process was frozen meanwhile.
            while (now := time.monotonic()) - self._read_at >= oldest:
                ends = await self.tail.read_from({self._partition: self._known.stop})
                self._known = range(self._known.start, ends[self._partition])
                self._read_at, oldest = now, _LONGEST_READ_SECONDS
            self._forget_before(offset - _OFFSETS_BACK)
            return self._last_offsets.get(key, offset) > offset

    def _note(self, record: ConsumerRecord) -> None:
        self._last_offsets[record.key] = record.offset
        self._last_offsets.move_to_end(record.key)

    def _forget_before(self, offset: int) -> None:
        while self._last_offsets and next(iter(self._last_offsets.values())) < offset:
            self._last_offsets.popitem(last=False)
        self._known = range(max(self._known.start, offset), self._known.stop)
