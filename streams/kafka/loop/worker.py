"""A worker: a member of a consumer group that runs one loop for each partition it is given."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial
from typing import Any

import structlog
from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import KafkaError

from streams.core.concurrency import run_concurrently
from streams.core.failures import Outage
from streams.core.liveness import watch_for_stall
from streams.kafka.access import wait_for_access
from streams.kafka.cluster import Cluster
from streams.kafka.loop.in_flight import InFlightLimit
from streams.kafka.loop.partition import PartitionLoop
from streams.kafka.loop.processor import Processor
from streams.kafka.transaction import commit, fencing_producer
from streams.stages.retry import retry_on_outage

_SESSION_SECONDS = 10
_POLL_INTERVAL_SECONDS = 20
# How soon partitions that are added are noticed.
_METADATA_SECONDS = 10

log = structlog.get_logger()


async def run_worker(
    cluster: Cluster, *processors: Processor[Any], prepare: Callable[[], Awaitable[object]] | None = None
) -> None:
    """Runs until cancelled, and waits whenever Kafka is down. A bug that any record sets off ends it.

    The processors are of one role. `prepare` is called before they join their groups, once the topics exist.
    """
    await wait_for_access(cluster, processors[0].role)
    await retry_on_outage(cluster.create_topics)
    if prepare:
        await retry_on_outage(prepare)
    await run_concurrently(*(retry_on_outage(partial(_run_in_group, cluster, each)) for each in processors))


def report_unless_outage(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """For an event loop. An outage also fails work that was abandoned, and has been logged already."""
    if not isinstance(context.get("exception"), Outage | KafkaError):
        loop.default_exception_handler(context)


async def start_at_the_end(cluster: Cluster, stage: str) -> None:
    """Once in a group's life, so that a partition that is added later is read from its first record."""
    group = cluster.topics.group_of(stage)
    partitions = await cluster.partitions(*cluster.topics.inputs_of(stage))
    # Of workers that start together, each either fences the one before it or sees its offsets.
    async with fencing_producer(cluster, f"{group}.start") as producer, cluster.consumer() as consumer:
        if await cluster.committed(group, partitions):
            return
        async with cluster.with_timeout(), producer.transaction():
            await producer.send_offsets_to_transaction(await consumer.end_offsets(partitions), group)
    log.warning("the group has no offsets, so it starts after the newest record", start_from="newest")


async def split_group(cluster: Cluster, stage: str, in_use: Sequence[str], every: Sequence[str]) -> None:
    """The groups `in_use` go on from the offsets of the stage's old group, unless one of `every` has any."""
    topics = cluster.topics
    partitions = await cluster.partitions(*topics.inputs_of(stage))

    async def has_begun() -> bool:
        return any([await cluster.committed(topics.group_of(name), partitions) for name in every])

    if (shared := await cluster.committed(topics.group_of(stage), partitions)) and not await has_begun():
        async with fencing_producer(cluster, f"{topics.group_of(stage)}.start") as producer:
            for name in [] if await has_begun() else in_use:
                await commit(cluster, producer, [], topics.group_of(name), shared)


async def _run_in_group(cluster: Cluster, processor: Processor[Any]) -> None:
    await cluster.create_topics()
    # This consumer only holds the membership and reads nothing, so slow work cannot cause a rebalance.
    async with cluster.consumer(
        group_id=cluster.topics.group_of(processor.name),
        # Keep to one assignor. Given two, aiokafka joins once for each, and the group may never settle.
        heartbeat_interval_ms=1000,
        session_timeout_ms=_SESSION_SECONDS * 1000,
        max_poll_interval_ms=_POLL_INTERVAL_SECONDS * 1000,
        metadata_max_age_ms=_METADATA_SECONDS * 1000,
    ) as member:
        loops = _Loops(cluster, processor, member)
        member.subscribe(cluster.topics.inputs_of(processor.name), listener=loops)
        try:
            while True:
                await member.getmany(timeout_ms=500)
                loops.raise_if_failed()
        finally:
            await loops.close()


class _Loops(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, cluster: Cluster, processor: Processor[Any], member: AIOKafkaConsumer) -> None:
        self._cluster, self._processor, self._member = cluster, processor, member
        self._tasks: list[asyncio.Task[None]] = []
        self._stopping: set[asyncio.Task[None]] = set()
        self._closed = False

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        # A member that is leaving can still be given partitions. Their loops would fence the true owners.
        if self._closed:
            return
        partitions, processor = sorted(assigned), self._processor
        limits = {topic: InFlightLimit(processor.window, processor.batch_size) for topic, _ in partitions}
        self._member.pause(*partitions)
        main = self._cluster.topics.inputs_of(processor.name)[0]
        numbers = [number for topic, number in partitions if topic == main]
        if processor.on_assigned:
            processor.on_assigned(len(numbers))
        loops = [PartitionLoop(self._cluster, processor, each, limits[each.topic]) for each in partitions]
        self._tasks += [asyncio.create_task(loop.run()) for loop in loops]
        if processor.single_task and 0 in numbers:
            self._tasks.append(asyncio.create_task(processor.single_task()))
        log.info("working", partitions=numbers)

    async def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        await self._stop()

    async def close(self) -> None:
        self._closed = True
        await self._stop()

    def raise_if_failed(self) -> None:
        for task in self._tasks:
            if task.done():
                task.result()

    async def _stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        self._stopping |= set(self._tasks)
        self._tasks = []
        if self._stopping:
            with watch_for_stall():
                await asyncio.wait(self._stopping)
            self._stopping = set()
