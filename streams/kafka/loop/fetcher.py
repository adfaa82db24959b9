"""Fetches one partition in batches, within the in-flight limit."""

from dataclasses import dataclass

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from streams.kafka.loop.in_flight import InFlightLimit

_BATCH_BYTES = 4 * 2**20


@dataclass(frozen=True)
class Fetched:
    records: list[ConsumerRecord]
    size: int
    next_offset: int


class BatchFetcher:
    def __init__(
        self,
        consumer: AIOKafkaConsumer,
        partition: TopicPartition,
        unread: range,
        limit: InFlightLimit,
        batch_size: int,
    ) -> None:
        self._consumer, self._partition, self._position = consumer, partition, unread.start
        self._first_end = unread.stop
        self._limit, self._batch_size = limit, batch_size
        consumer.assign([partition])
        consumer.seek(partition, unread.start)
        consumer.pause(partition)

    async def next(self) -> Fetched:
        """The caller releases its size from the limit."""
        while True:
            async with self._limit.fetch_slot():
                if self._is_behind() and (fetched := await self._fetch()):
                    return fetched
            # Waiting for new records must not hold a fetch slot.
            if not self._is_behind() and (fetched := await self._fetch()):
                return fetched

    def _is_behind(self) -> bool:
        end: int = self._consumer.last_stable_offset(self._partition) or self._first_end
        return end - self._position > 1  # The last offset may be a transaction's marker.

    async def _fetch(self) -> Fetched | None:
        records: list[ConsumerRecord] = []
        size = 0
        # A consumer that is not paused fetches ahead.
        self._consumer.resume(self._partition)
        # In growing steps, because a small compressed fetch can hold many large records.
        while size < _BATCH_BYTES and (wanted := min(len(records) + 1, self._batch_size - len(records))):
            fetched = await self._consumer.getmany(timeout_ms=0 if records else 1000, max_records=wanted)
            if not (more := fetched.get(self._partition)):
                break
            records += more
            size += sum(max(record.serialized_value_size, 0) for record in more)
        self._consumer.pause(self._partition)
        # The position also moves over transaction markers, which would otherwise look like lag.
        last, self._position = self._position, await self._consumer.position(self._partition)
        if self._position == last:
            return None
        self._limit.acquire(size)
        return Fetched(records, size, self._position)
