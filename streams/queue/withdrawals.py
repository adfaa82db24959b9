"""Whether a post has been deleted, erased or made private since it was escalated.

The database is asked, and so are the records that it has yet to store: the queue worker may be behind.
"""

import asyncio
import time
from datetime import UTC, datetime, timedelta

from aiokafka import ConsumerRecord, TopicPartition
from cachetools import LRUCache
from sqlalchemy import Connection

from streams.core.erasure import Erasure
from streams.core.events import LabelEvent
from streams.core.fields import key_of
from streams.database.connection import Database
from streams.database.erasures import Erased
from streams.database.events import events_of
from streams.database.installation import read_positions
from streams.kafka.cluster import Cluster
from streams.kafka.reading.ranges import offsets_since
from streams.kafka.reading.tail import Tail
from streams.kafka.records import read_label, read_model
from streams.queue.versions import record_rank

_REMEMBERED = 100_000
_FRESH_SECONDS, _NEW_PARTITIONS_SECONDS = 0.05, 10


class Withdrawals:
    """No escalation waits longer than `max_wait`, so no older record is read."""

    def __init__(
        self, cluster: Cluster, database: Database, max_wait: timedelta, *, private_too: bool
    ) -> None:
        self._cluster, self._database = cluster, database
        self._max_wait, self._private_too = max_wait, private_too
        self._tail, self._reading = Tail(cluster, self._note), asyncio.Lock()
        self._read_to: dict[TopicPartition, int] = {}
        self._read_at = self._listed_at = float("-inf")
        self._withdrawn = LRUCache[bytes, tuple[bool, datetime, int]](_REMEMBERED)
        self._erased = Erased(LRUCache(_REMEMBERED))

    async def covers(self, event: LabelEvent) -> bool:
        await self._catch_up()
        later = self._withdrawn.get(key_of(event.post_id))
        if (later and later > record_rank(event)) or self._erased.withdraws(event):
            return True
        return await self._database.read(self._is_on_record, event)

    async def aclose(self) -> None:
        await self._tail.aclose()

    async def _catch_up(self) -> None:
        asked_at, topics = time.monotonic(), self._cluster.topics
        async with self._reading:
            if self._read_at > asked_at - _FRESH_SECONDS:
                return
            began = time.monotonic()
            if began - self._listed_at > _NEW_PARTITIONS_SECONDS:
                partitions = await self._cluster.partitions(topics.labels, topics.erasures)
                if new := [partition for partition in partitions if partition not in self._read_to]:
                    self._read_to |= await offsets_since(
                        self._cluster, new, datetime.now(UTC) - self._max_wait
                    )
                self._listed_at = began
            stored = await self._database.read(read_positions)
            starts = {key: max(offset, stored.get(key, 0)) for key, offset in self._read_to.items()}
            self._read_to, self._read_at = await self._tail.read_from(starts), began

    def _note(self, record: ConsumerRecord) -> None:
        if record.topic == self._cluster.topics.erasures:
            if isinstance(erasure := read_model(Erasure, record), Erasure):
                self._erased.add(erasure)
            return
        if b'"retracted"' not in (value := record.value or b"") and b'private"' not in value:
            return  # Nearly all events, which so need not be parsed.
        if isinstance(event := read_label(record), LabelEvent) and self._withdraws(event):
            key, its = key_of(event.post_id), record_rank(event)
            self._withdrawn[key] = max(its, self._withdrawn.get(key, its))

    def _is_on_record(self, connection: Connection, event: LabelEvent) -> bool:
        stored = events_of(connection, [key := key_of(event.post_id)])[key]
        return Erased.concerning(connection, [event]).withdraws(event) or any(
            self._withdraws(each) and record_rank(each) > record_rank(event) for each in stored
        )

    def _withdraws(self, event: LabelEvent) -> bool:
        is_private = event.is_private or event.reason == "private"
        return event.label == "retracted" or (self._private_too and is_private)
