"""Requests that aiokafka's admin client lacks: chosen topics' metadata, and our permissions."""

import asyncio
from dataclasses import dataclass
from typing import Any

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import (
    GroupAuthorizationFailedError,
    GroupCoordinatorNotAvailableError,
    TopicAuthorizationFailedError,
    TransactionalIdAuthorizationFailed,
    UnknownTopicOrPartitionError,
)
from aiokafka.protocol.admin import DescribeGroupsRequest_v3, DescribeGroupsResponse_v3
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.metadata import MetadataRequest
from aiokafka.protocol.transaction import AddOffsetsToTxnRequest
from aiokafka.protocol.types import Array, Boolean, Int16, Int32, Schema, String

_OPERATION_BITS = {"Read": 3, "Write": 4, "Describe": 8}
_NOT_REPORTED = -(2**31)
_NO_PRODUCER = -1


@dataclass(frozen=True)
class TopicState:
    hidden: bool
    """We may not describe it, so whether it exists is not known."""
    missing: bool
    partitions: list[int]


class AdminClient(AIOKafkaAdminClient):  # type: ignore[misc]
    async def ask(self, request: Request, node: int | None = None) -> Any:
        return await self._send_request(request, node)

    async def find_coordinator(self, group_id: str, coordinator_type: int = 0) -> int:
        """A new cluster chooses its coordinators only after it is first asked for one."""
        while True:
            try:
                return int(await super().find_coordinator(group_id, coordinator_type))
            except GroupCoordinatorNotAvailableError:
                await asyncio.sleep(0.1)

    async def broker_count(self) -> int:
        return len((await self.ask(MetadataRequest([]))).brokers)

    async def topic_states(self, *topics: str) -> dict[str, TopicState]:
        answer = await self.ask(MetadataRequest(list(topics), allow_auto_topic_creation=False))
        return {
            topic["topic"]: TopicState(
                hidden=topic["error_code"] == TopicAuthorizationFailedError.errno,
                missing=topic["error_code"] == UnknownTopicOrPartitionError.errno,
                partitions=[partition["partition"] for partition in topic["partitions"]],
            )
            for topic in answer.to_object()["topics"]
        }

    async def may_use_topic(self, topic: str, operation: str) -> bool:
        (found,) = (await self.ask(_TopicOperations(topic))).to_object()["topics"]
        return found["error_code"] != TopicAuthorizationFailedError.errno and _allows(found, operation)

    async def may_use_group(self, group: str, operation: str) -> bool:
        try:
            coordinator = await self.find_coordinator(group)
        except GroupAuthorizationFailedError:
            return False
        (found,) = (await self.ask(_GroupOperations(group), coordinator)).to_object()["groups"]
        return _allows(found, operation)

    async def may_transact(self, transactional_id: str) -> bool:
        """Kafka checks the ACL first, and then turns down a producer that cannot exist. No one is fenced."""
        request = AddOffsetsToTxnRequest(transactional_id, _NO_PRODUCER, 0, group_id=transactional_id)
        return bool((await self.ask(request)).error_code != TransactionalIdAuthorizationFailed.errno)


def _allows(resource: dict[str, Any], operation: str) -> bool:
    bits: int = resource["authorized_operations"]
    return bits == _NOT_REPORTED or bool(bits >> _OPERATION_BITS[operation] & 1)


class _MetadataResponseV8(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 8
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("brokers", Array(("node_id", Int32), ("host", String()), ("port", Int32), ("rack", String()))),
        ("cluster_id", String()),
        ("controller_id", Int32),
        (
            "topics",
            Array(
                ("error_code", Int16),
                ("topic", String()),
                ("is_internal", Boolean),
                (
                    "partitions",
                    Array(
                        ("error_code", Int16),
                        ("partition", Int32),
                        ("leader", Int32),
                        ("leader_epoch", Int32),
                        ("replicas", Array(Int32)),
                        ("isr", Array(Int32)),
                        ("offline_replicas", Array(Int32)),
                    ),
                ),
                ("authorized_operations", Int32),
            ),
        ),
        ("cluster_authorized_operations", Int32),
    )


class _MetadataRequestV8(RequestStruct):  # type: ignore[misc]
    """The first version that reports operations. aiokafka stops at 5."""

    API_KEY, API_VERSION, RESPONSE_TYPE = 3, 8, _MetadataResponseV8
    SCHEMA = Schema(
        ("topics", Array(String())),
        ("allow_auto_topic_creation", Boolean),
        ("include_cluster_authorized_operations", Boolean),
        ("include_topic_authorized_operations", Boolean),
    )


class _TopicOperations(Request[_MetadataRequestV8]):  # type: ignore[misc]
    API_KEY = _MetadataRequestV8.API_KEY

    def __init__(self, topic: str) -> None:
        self._topic = topic

    def build(self, struct: type[_MetadataRequestV8]) -> _MetadataRequestV8:
        return struct([self._topic], False, False, True)


class _DescribeGroupsRequestV3(DescribeGroupsRequest_v3):  # type: ignore[misc]
    """aiokafka reads the answer as version 2, which drops the operations."""

    RESPONSE_TYPE = DescribeGroupsResponse_v3


class _GroupOperations(Request[_DescribeGroupsRequestV3]):  # type: ignore[misc]
    API_KEY = _DescribeGroupsRequestV3.API_KEY

    def __init__(self, group: str) -> None:
        self._group = group

    def build(self, struct: type[_DescribeGroupsRequestV3]) -> _DescribeGroupsRequestV3:
        return struct([self._group], True)
