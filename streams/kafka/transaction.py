"""Commits messages and consumed offsets in one transaction."""

import random
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.errors import MessageSizeTooLargeError
from aiokafka.producer.message_accumulator import BatchBuilder
from murmurhash2 import murmurhash2

from streams.kafka.cluster import TIMEOUT_SECONDS, Cluster
from streams.kafka.records import Message

_KAFKA_SEED = 0x9747B28C


@dataclass(frozen=True)
class _Outgoing:
    records: BatchBuilder
    partition: int
    first: Message


def fencing_producer(
    cluster: Cluster, transactional_id: str
) -> AbstractAsyncContextManager[AIOKafkaProducer]:
    """Starting it fences the last producer with this id, and ends that one's open transaction."""
    return cluster.producer(
        transactional_id=transactional_id,
        transaction_timeout_ms=(TIMEOUT_SECONDS + 10) * 1000,
        retry_backoff_ms=20,
    )


async def commit(
    cluster: Cluster,
    producer: AIOKafkaProducer,
    messages: Sequence[Message],
    group: str,
    offsets: Mapping[TopicPartition, int | tuple[int, str]],
) -> Message | None:
    """Writes all or nothing. If the broker refuses a message as too large, it aborts and gives that one.

    The producer can write no more after that. On any other failure the transaction is left for the next
    producer with this id, which aborts it.
    """
    async with cluster.with_timeout():
        await producer.begin_transaction()
        sends = [
            (
                batch.first,
                await producer.send_batch(batch.records, batch.first.topic, partition=batch.partition),
            )
            async for batch in _batches(producer, messages)
        ]
        # A record that the broker rejects does not fail the transaction by itself.
        for message, send in sends:
            try:
                await send
            except MessageSizeTooLargeError:
                await producer.abort_transaction()
                return message
        if offsets:
            await producer.send_offsets_to_transaction(dict(offsets), group)
        await producer.commit_transaction()
    return None


async def _batches(producer: AIOKafkaProducer, messages: Sequence[Message]) -> AsyncIterator[_Outgoing]:
    """The batches that `producer.send` would make, without its look-ups and its future for each message.

    A large message has a batch to itself, so a refusal falls on no other.
    """
    partitions = {name: sorted(await producer.partitions_for(name)) for name in {m.topic for m in messages}}
    filling: dict[tuple[str, int], _Outgoing] = {}
    for message in messages:
        topic, key, value, headers, timestamp = message
        partition = choose_partition(key, partitions[topic])
        batch = filling.get((topic, partition))
        # An empty batch takes a message of any size.
        while not (
            batch and batch.records.append(timestamp=timestamp, key=key, value=value, headers=[*headers])
        ):
            if batch:
                yield batch
            batch = filling[topic, partition] = _Outgoing(producer.create_batch(), partition, message)
    for batch in filling.values():
        yield batch


def choose_partition(key: bytes | None, partitions: Sequence[int]) -> int:
    """As Kafka's clients do. aiokafka hashes in Python, which takes a fifth of a follower's time."""
    if key is None:
        return random.choice(partitions)
    return partitions[(murmurhash2(key, _KAFKA_SEED) & 0x7FFFFFFF) % len(partitions)]
