"""Commits a buffer's records with their cursor, each once."""

import asyncio
import time
import uuid

from yarl import URL

from streams import metrics
from streams.core.failures import Outage, Refusal
from streams.core.liveness import watch_for_stall
from streams.firehose.buffer import Batch, Buffer
from streams.firehose.cursors import StoredCursor, read_cursor, write_cursor
from streams.firehose.source import Cursor, id_of, name_of
from streams.kafka.cluster import Cluster
from streams.kafka.records import Message, write_too_large
from streams.kafka.transaction import commit, fencing_producer
from streams.stages.retry import retry_on_outage

_COMMIT_SECONDS = 0.25


class Writer:
    def __init__(self, cluster: Cluster, url: URL, buffer: Buffer) -> None:
        self._cluster, self._buffer, self._id, self._name = cluster, buffer, id_of(url), name_of(url)
        self.first_cursor = asyncio.Future[Cursor | None]()
        """What was stored at the start. It is known once any earlier follower is fenced."""
        self._confirmed: StoredCursor | None = None
        self._attempted: StoredCursor | None = None

    async def run(self) -> None:
        """Runs until cancelled."""
        while True:
            await retry_on_outage(self._write_with_new_producer)

    async def _write_with_new_producer(self) -> None:
        cluster, group = self._cluster, self._cluster.topics.group_of("follow")
        await cluster.create_topics()
        async with fencing_producer(cluster, f"{group}.{self._id}") as producer:
            self._resume_from(await read_cursor(cluster, self._id))
            while True:
                batch = await self._buffer.oldest()
                self._attempted = StoredCursor(commit_id=uuid.uuid4().hex, cursor=batch.cursor)
                records = [*batch.records, write_cursor(cluster, self._id, self._attempted)]
                with watch_for_stall():
                    if refused := await commit(cluster, producer, records, group, {}):
                        return _replace(batch, refused)
                self._confirm()
                if len(self._buffer) <= 1:
                    await asyncio.sleep(_COMMIT_SECONDS)

    def _resume_from(self, stored: StoredCursor | None) -> None:
        if not self.first_cursor.done():
            self._confirmed = stored
            self.first_cursor.set_result(stored.cursor if stored else None)
        elif stored and stored != self._confirmed:
            if stored != self._attempted:
                raise Refusal(f"another process now follows {self._name}; run only one for each URL")
            self._confirm()

    def _confirm(self) -> None:
        self._confirmed = self._attempted
        batch = self._buffer.remove_oldest()
        metrics.FIREHOSE_RECORDS.inc(len(batch.records))
        if batch.cursor:
            metrics.FIREHOSE_LAG_SECONDS.set(max(0, time.time() - batch.cursor.microseconds / 1e6))


def _replace(batch: Batch, refused: Message) -> None:
    """By a record that only says that it was too large."""
    stand_in = write_too_large(refused)
    if refused not in batch.records or refused.value == stand_in.value:
        raise Outage("Kafka", f"raise the max.message.bytes of {refused.topic}")
    batch.records[batch.records.index(refused)] = stand_in
