"""Faust on our own consumer: one that reads only committed records, with the cluster's TLS and SASL."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import faust
from aiokafka import AIOKafkaConsumer
from aiokafka.cluster import ClusterMetadata
from aiokafka.coordinator.assignors.abstract import AbstractPartitionAssignor
from aiokafka.coordinator.protocol import ConsumerProtocolMemberAssignment, ConsumerProtocolMemberMetadata
from faust.app import BootStrategy as FaustBootStrategy
from faust.transport.consumer import RecordMap
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

from streams.kafka.cluster import Cluster

_STARTED = time.time_ns().to_bytes(8)
_NEVER_MS = 2**31 - 1


class App(faust.App):
    """An app whose agents get lists of records. It creates no topic, commits nothing, and serves no page."""

    class BootStrategy(FaustBootStrategy):
        enable_kafka_producer = False
        enable_sensors = False

    def __init__(self, cluster: Cluster, group: str, **settings: Any) -> None:
        super().__init__(
            group,
            web_enabled=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            stream_wait_empty=False,
            stream_buffer_maxsize=4,
            key_serializer="raw",
            value_serializer="raw",
            # By default an agent that raises starts again after the records that it failed on.
            agent_supervisor="mode:CrashingSupervisor",
            **settings,
        )
        self.cluster = cluster

    def _new_transport(self) -> driver.Transport:
        return _Transport(self.conf.broker_consumer, self)

    def _create_directories(self) -> None:
        """It has no tables to keep in them."""


class _OldestTakesAll(AbstractPartitionAssignor):  # type: ignore[misc]
    """Gives every partition to the member that started first. The others stand by."""

    name = "oldest-takes-all"

    @classmethod
    def metadata(cls, topics: set[str]) -> ConsumerProtocolMemberMetadata:
        return ConsumerProtocolMemberMetadata(0, list(topics), _STARTED)

    @classmethod
    def assign(
        cls, cluster: ClusterMetadata, members: Mapping[str, ConsumerProtocolMemberMetadata]
    ) -> dict[str, ConsumerProtocolMemberAssignment]:
        oldest = min(members, key=lambda member: (members[member].user_data, member))
        topics = members[oldest].subscription
        everything = [(topic, sorted(cluster.partitions_for_topic(topic) or ())) for topic in topics]
        return {
            member: ConsumerProtocolMemberAssignment(0, everything if member == oldest else [], b"")
            for member in members
        }

    @classmethod
    def on_assignment(cls, assignment: ConsumerProtocolMemberAssignment) -> None:
        pass


class _Thread(driver.AIOKafkaConsumerThread):
    def _create_worker_consumer(self, transport: driver.Transport) -> AIOKafkaConsumer:
        assert isinstance(self.app, App)
        return self.app.cluster.new_consumer(
            group_id=self.app.conf.id,
            partition_assignment_strategy=[_OldestTakesAll],
            auto_offset_reset="earliest",
            heartbeat_interval_ms=1000,
            max_poll_records=2000,
            # An agent that is catching up, or waiting out an outage, is still a member.
            max_poll_interval_ms=_NEVER_MS,
        )


class _Consumer(driver.Consumer):
    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    async def _getmany(self, active_partitions: set[TP] | None, timeout: float) -> RecordMap:  # noqa: ASYNC109
        """Faust spends longer on a message than the view does, so a partition's records travel as one."""
        fetched = await super()._getmany(active_partitions, timeout)
        return {partition: [replace(records[-1], value=records)] for partition, records in fetched.items()}


class _Transport(driver.Transport):
    Consumer = _Consumer
