"""One transaction: some messages, and the offsets of the records that they came of."""

from collections.abc import Mapping, Sequence

from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.errors import MessageSizeTooLargeError

from streams.kafka.cluster import Cluster
from streams.kafka.records import Message


async def commit(
    cluster: Cluster,
    producer: AIOKafkaProducer,
    messages: Sequence[Message],
    group: str,
    offsets: Mapping[TopicPartition, int],
) -> Message | None:
    """Writes all or nothing. If the broker refuses a message as too large, it aborts and gives that one.

    The producer can write no more after that. On any other failure the transaction is left for the next
    producer with this id, which aborts it.
    """
    async with cluster.promptly():
        await producer.begin_transaction()
        sends = [
            await producer.send(m.topic, m.value, m.key, None, m.timestamp_ms, list(m.headers))
            for m in messages
        ]
        # A record that the broker rejects does not fail the transaction by itself.
        for message, send in zip(messages, sends, strict=True):
            try:
                await send
            except MessageSizeTooLargeError:
                await producer.abort_transaction()
                return message
        if offsets:
            await producer.send_offsets_to_transaction(dict(offsets), group)
        await producer.commit_transaction()
    return None
