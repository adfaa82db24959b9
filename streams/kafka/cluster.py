"""Clients for one Kafka cluster, all with timeouts.

A broker that is down or a missing ACL is an `Outage`, as both can be fixed while we wait. A rejected login
or certificate is a `Refusal`, as it needs a restart.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, OffsetAndMetadata, TopicPartition
from aiokafka.admin import NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import (
    GroupAuthorizationFailedError,
    KafkaConnectionError,
    KafkaError,
    NodeNotReadyError,
    NoError,
    TopicAlreadyExistsError,
    TopicAuthorizationFailedError,
    TransactionalIdAuthorizationFailed,
    for_code,
)

from streams.core.failures import Outage, Refusal
from streams.kafka.admin.client import AdminClient
from streams.kafka.admin.diagnosis import diagnose
from streams.kafka.admin.topics import Topics
from streams.kafka.security import Security

TIMEOUT_SECONDS = 20
_CLOSE_SECONDS = 3
_FORBIDDEN = TopicAuthorizationFailedError, GroupAuthorizationFailedError, TransactionalIdAuthorizationFailed


@dataclass(frozen=True)
class Cluster:
    servers: str
    topics: Topics
    security: Security = field(default_factory=Security)

    def new_consumer(self, **options: Any) -> AIOKafkaConsumer:
        """It is not started. It sees only committed records, and commits no offsets."""
        usual = {"isolation_level": "read_committed", "enable_auto_commit": False}
        return AIOKafkaConsumer(**self._connection() | usual | options)

    def consumer(self, **options: Any) -> AbstractAsyncContextManager[AIOKafkaConsumer]:
        consumer = self.new_consumer(**options)
        return self._running(consumer, consumer.stop)

    @asynccontextmanager
    async def paused_consumer(
        self, partitions: Sequence[TopicPartition], **options: Any
    ) -> AsyncIterator[AIOKafkaConsumer]:
        """Asked for the offsets of a topic that it is not assigned, a consumer first sleeps for 0.1 s."""
        async with self.consumer(**options) as consumer:
            consumer.assign(partitions)
            consumer.pause(*partitions)
            yield consumer

    def producer(self, **options: Any) -> AbstractAsyncContextManager[AIOKafkaProducer]:
        producer = AIOKafkaProducer(**self._connection(), enable_idempotence=True, **options)
        return self._running(producer, producer.stop)

    def admin(self) -> AbstractAsyncContextManager[AdminClient]:
        admin = AdminClient(**self._connection())
        return self._running(admin, admin.close)

    @asynccontextmanager
    async def with_timeout(self) -> AsyncIterator[None]:
        """For calls that aiokafka would otherwise retry for ever."""
        async with self.named_failures(), asyncio.timeout(TIMEOUT_SECONDS):
            yield

    async def create_topics(self) -> None:
        """Creates those of our topics that are missing. One that exists is left as it is."""
        async with self.admin() as admin, self.with_timeout():
            if problems := await self._create_missing(admin, validate_only=False):
                raise Refusal("; ".join(problems))
            while await self._missing(admin):  # noqa: ASYNC110
                await asyncio.sleep(0.05)

    async def topic_problems(self) -> list[str]:
        """What `create_topics` would refuse, without creating anything."""
        async with self.admin() as admin, self.with_timeout():
            return await self._create_missing(admin, validate_only=True)

    async def partitions(self, *topics: str) -> list[TopicPartition]:
        """A topic that does not exist has none."""
        async with self.admin() as admin, self.with_timeout():
            states = await admin.topic_states(*topics)
            if hidden := [name for name, state in states.items() if state.hidden]:
                raise TopicAuthorizationFailedError(", ".join(hidden))
        return sorted(TopicPartition(name, n) for name, state in states.items() for n in state.partitions)

    async def configs(self, *topics: str) -> dict[str, dict[str, str]]:
        """Those of the topics that exist, and whose configuration we may see."""
        async with self.admin() as admin, self.with_timeout():
            answers = await admin.describe_configs(
                [ConfigResource(ConfigResourceType.TOPIC, t) for t in topics]
            )
        return {
            name: {key: value for key, value, *_ in entries}
            for answer in answers
            for error, _, _, name, entries in answer.resources
            if not error
        }

    async def require(self, topic: str) -> None:
        """For readers: a topic that is missing is not one that is empty."""
        if not await self.partitions(topic):
            raise Refusal(f"Kafka has no topic {topic}: check topic_prefix, or start a worker to create it")

    async def committed(self, group: str, partitions: Sequence[TopicPartition]) -> dict[TopicPartition, int]:
        """The group's offsets, where it has any. A consumer's own `committed()` may be stale."""
        return {key: each.offset for key, each in (await self.last_commits(group, partitions)).items()}

    async def last_commits(
        self, group: str, partitions: Sequence[TopicPartition]
    ) -> dict[TopicPartition, OffsetAndMetadata]:
        async with self.admin() as admin, self.with_timeout():
            while True:
                try:
                    offsets = await admin.list_consumer_group_offsets(group, partitions=list(partitions))
                except KafkaError as error:
                    if not error.retriable:
                        raise
                else:
                    # A coordinator that is still loading leaves partitions out.
                    if offsets.keys() >= set(partitions):
                        return {key: value for key, value in offsets.items() if value.offset >= 0}
                await asyncio.sleep(0.1)

    async def _missing(self, admin: AdminClient) -> list[str]:
        """Topics that we may not describe are left out."""
        states = await admin.topic_states(*{self.topics.posts, *self.topics.managed()})
        return sorted(name for name, state in states.items() if state.missing)

    async def _create_missing(self, admin: AdminClient, *, validate_only: bool) -> list[str]:
        """Gives a message for each topic that cannot be created."""
        missing, ours, problems = await self._missing(admin), self.topics.managed(), []
        if self.topics.own_posts in missing:
            problems.append(f"posts_topic is {self.topics.own_posts}, but Kafka has no such topic")
        if wanted := [name for name in missing if name in ours]:
            replicas = min(await admin.broker_count(), 3)
            new = [
                NewTopic(name, self.topics.partitions_of(name), replicas, None, ours[name]) for name in wanted
            ]
            response = await admin.create_topics(new, validate_only=validate_only or bool(problems))
            for name, code, message in response.topic_errors:
                if (error := for_code(code)) is TopicAuthorizationFailedError:
                    problems.append(
                        f"missing topic: {name}, which we may not create (see `factstream topics`)"
                    )
                elif error.retriable:
                    raise error(message)
                elif error not in {NoError, TopicAlreadyExistsError}:
                    problems.append(f"Kafka would not create the topic {name}: {message or error.message}")
        return problems

    def _connection(self) -> dict[str, Any]:
        return {
            "bootstrap_servers": self.servers,
            "client_id": "factstream",
            "metadata_max_age_ms": 30_000,
            **self.security.client_options(),
        }

    @asynccontextmanager
    async def _running[Client: (AIOKafkaConsumer, AIOKafkaProducer, AdminClient)](
        self, client: Client, stop: Callable[[], Awaitable[None]]
    ) -> AsyncIterator[Client]:
        try:
            async with self.with_timeout():
                await client.start()
            async with self.named_failures():
                yield client
        finally:
            stopping = asyncio.create_task(_ignore_kafka_error(stop))
            await asyncio.wait([stopping], timeout=_CLOSE_SECONDS)

    @asynccontextmanager
    async def named_failures(self) -> AsyncIterator[None]:
        try:
            yield
        except (KafkaConnectionError, NodeNotReadyError) as error:
            raise await diagnose(self.servers, self.security) from error
        except _FORBIDDEN as error:
            raise Outage("Kafka", f"an ACL is missing ({error}); see `factstream acls`") from error
        except KafkaError as error:
            raise Outage("Kafka", f"{self.servers}: {error}") from error
        except TimeoutError:
            raise Outage("Kafka", f"{self.servers} did not answer in time") from None
        except AssertionError as error:
            # aiokafka asserts that it knows a broker, which a cluster that is starting may not have named.
            if "perform bootstrap" not in str(error):
                raise
            raise Outage("Kafka", f"{self.servers} names no broker yet") from None


async def _ignore_kafka_error(stop: Callable[[], Awaitable[None]]) -> None:
    """Stopping a failed client raises the error that it has already reported."""
    with suppress(KafkaError):
        await stop()
