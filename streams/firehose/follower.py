"""Reads a firehose into a buffer, which a writer empties into Kafka. Each reconnects without the other."""

import asyncio
from contextlib import aclosing, suppress
from datetime import UTC, datetime

import structlog

from streams import metrics
from streams.core.failures import Outage, Refusal
from streams.firehose.buffer import Buffer
from streams.firehose.source import SERVICE, Cursor, Firehose, Gap, Received, Rejection, name_of
from streams.firehose.writer import Writer
from streams.kafka.cluster import Cluster
from streams.kafka.records import Message, write_too_large, write_unread
from streams.stages.retry import retry_on_outage

_LAST_COMMIT_SECONDS = 10
_RECONNECT_SECONDS = 0.5

log = structlog.get_logger()


class Follower:
    def __init__(self, cluster: Cluster, firehose: Firehose) -> None:
        self._topics, self._firehose = cluster.topics, firehose
        self._buffer = Buffer()
        self._writer = Writer(cluster, firehose.url, self._buffer)
        self._cursor: Cursor | None = None
        """Of the last message in the buffer."""
        self._has_connected = False

    async def run(self) -> None:
        """Runs until cancelled, and then gives Kafka some seconds to take what was read."""
        reading, writing = asyncio.create_task(self._read()), asyncio.create_task(self._writer.run())
        try:
            await next(asyncio.as_completed([reading, writing]))
        finally:
            reading.cancel()
            if not writing.done():
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._buffer.emptied(), _LAST_COMMIT_SECONDS)
            writing.cancel()
            await asyncio.wait([reading, writing])
            if self._buffer.records:
                log.warning("stopped with messages that Kafka had not confirmed", count=self._buffer.records)

    async def _read(self) -> None:
        self._cursor = await self._writer.first_cursor
        since = _time_of(self._cursor) if self._cursor else "the start of this connection"
        log.info("following", firehose=name_of(self._firehose.url), since=since)
        while True:
            await retry_on_outage(self._read_connection)
            await asyncio.sleep(_RECONNECT_SECONDS)

    async def _read_connection(self) -> None:
        """Returns if it brought messages, so that the pauses between connections start short again."""
        has_messages = False
        try:
            async with aclosing(self._firehose.connect(self._cursor)) as items:
                async for item in items:
                    self._has_connected = True
                    if isinstance(item, Gap):
                        _report(item)
                        continue
                    has_messages |= item.message is not None
                    self._cursor = item.cursor or self._cursor
                    await self._buffer.add(self._record_of(item), self._cursor)
        except Rejection as rejection:
            # A URL that has worked is not wrong, and a proxy answers anything while its server restarts.
            raise (Outage(SERVICE, str(rejection)) if self._has_connected else Refusal(rejection)) from None
        except Outage as outage:
            if not has_messages:
                raise
            log.info("reconnecting", cause=str(outage))

    def _record_of(self, item: Received) -> Message | None:
        """The message goes on as it came. The screen reads it, and can run on many machines."""
        if item.message is None:
            return None
        record = write_unread(item.message, item.key, self._firehose.format, self._topics)
        return write_too_large(record) if len(item.message) > self._topics.max_post_bytes else record


def _report(gap: Gap) -> None:
    metrics.FIREHOSE_GAPS.inc()
    log.warning(
        "the source cannot replay a gap, so its posts of that time are not checked",
        since=_time_of(gap.start),
        until=_time_of(gap.end),
    )


def _time_of(cursor: Cursor) -> str:
    return datetime.fromtimestamp(cursor.microseconds / 1e6, UTC).isoformat(timespec="seconds")
