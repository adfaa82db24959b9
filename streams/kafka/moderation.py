"""How the queue and the moderators' decisions are written as Kafka records, and read back."""

from collections.abc import AsyncIterator
from datetime import UTC, datetime

from aiokafka import ConsumerRecord

from streams.core.decision import ModeratorDecision
from streams.core.failures import BadRecord
from streams.core.queue import QueueItem
from streams.kafka.cluster import Cluster
from streams.kafka.reading import read_back
from streams.kafka.records import read_ours, source_of


def read_decision(record: ConsumerRecord) -> ModeratorDecision | BadRecord:
    decision = read_ours(ModeratorDecision, record)
    if isinstance(decision, BadRecord) or "decided_at" in decision.model_fields_set:
        return decision
    return decision.model_copy(update={"decided_at": source_of(record).timestamp})


async def all_decisions(cluster: Cluster) -> AsyncIterator[ModeratorDecision]:
    """Those that cannot be read are left out: the queue worker makes dead letters of them."""
    async for records in read_back(cluster, cluster.topics.decisions):
        for decision in map(read_decision, records):
            if not isinstance(decision, BadRecord):
                yield decision


async def current_queue(cluster: Cluster) -> list[QueueItem]:
    latest: dict[bytes, ConsumerRecord] = {}
    async for records in read_back(cluster, cluster.topics.queue):
        for record in records:
            if record.value is None:
                latest.pop(record.key, None)
            else:
                latest[record.key] = record
    items, now = (read_ours(QueueItem, record) for record in latest.values()), datetime.now(UTC)
    return [item for item in items if isinstance(item, QueueItem) and item.expires_at > now]
