"""Clients for one Kafka cluster. None hangs when the brokers are away: it raises `Outage`."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import KafkaConnectionError, KafkaError, NoError, TopicAlreadyExistsError, for_code

from streams.core.failures import Outage, Refusal
from streams.kafka.security import Security
from streams.kafka.topics import Topics

Client = TypeVar("Client", AIOKafkaConsumer, AIOKafkaProducer, AIOKafkaAdminClient)

PATIENCE_SECONDS = 20
_CLOSE_SECONDS = 3


@dataclass(frozen=True)
class Cluster:
    servers: str
    topics: Topics
    security: Security = field(default_factory=Security)

    def consumer(self, **options: Any) -> AbstractAsyncContextManager[AIOKafkaConsumer]:
        """It sees only committed records, and commits no offsets."""
        consumer = AIOKafkaConsumer(
            **self._connection(), isolation_level="read_committed", enable_auto_commit=False, **options
        )
        return self._running(consumer, consumer.stop)

    def producer(self, **options: Any) -> AbstractAsyncContextManager[AIOKafkaProducer]:
        producer = AIOKafkaProducer(**self._connection(), enable_idempotence=True, **options)
        return self._running(producer, producer.stop)

    def admin(self) -> AbstractAsyncContextManager[AIOKafkaAdminClient]:
        admin = AIOKafkaAdminClient(**self._connection())
        return self._running(admin, admin.close)

    @asynccontextmanager
    async def promptly(self) -> AsyncIterator[None]:
        """For calls that aiokafka would otherwise retry for ever."""
        with self._outages():
            async with asyncio.timeout(PATIENCE_SECONDS):
                yield

    async def create_topics(self) -> None:
        """Creates those of our topics that are missing. One that exists is left as it is."""
        async with self.admin() as admin, self.promptly():
            existing = await admin.list_topics()
            if self.topics.own_posts and self.topics.own_posts not in existing:
                raise Refusal(f"posts_topic is {self.topics.own_posts}, but Kafka has no such topic")
            wanted = {name: options for name, options in self.topics.ours().items() if name not in existing}
            if not wanted:
                return
            brokers = len((await admin.describe_cluster())["brokers"])
            response = await admin.create_topics(
                [
                    NewTopic(name, self.topics.partitions, min(brokers, 3), topic_configs=options)
                    for name, options in wanted.items()
                ]
            )
            for name, code, *_ in response.topic_errors:
                if for_code(code) not in {NoError, TopicAlreadyExistsError}:
                    raise Refusal(f"Kafka would not create the topic {name}: {for_code(code).message}")
            while not wanted.keys() <= set(await admin.list_topics()):  # noqa: ASYNC110
                await asyncio.sleep(0.05)

    async def partitions(self, *topics: str) -> list[TopicPartition]:
        """A topic that does not exist has none."""
        async with self.admin() as admin, self.promptly():
            return sorted(
                TopicPartition(topic["topic"], partition["partition"])
                for topic in await admin.describe_topics()
                if topic["topic"] in topics
                for partition in topic["partitions"]
            )

    async def committed(self, group: str, partitions: Sequence[TopicPartition]) -> dict[TopicPartition, int]:
        """The group's offsets, where it has any. A consumer's own `committed()` may be stale."""
        async with self.admin() as admin, self.promptly():
            while True:
                try:
                    offsets = await admin.list_consumer_group_offsets(group, partitions=list(partitions))
                except KafkaError as error:
                    if not error.retriable:
                        raise
                else:
                    # A coordinator that is still loading leaves partitions out.
                    if offsets.keys() >= set(partitions):
                        return {key: value.offset for key, value in offsets.items() if value.offset >= 0}
                await asyncio.sleep(0.1)

    def _connection(self) -> dict[str, Any]:
        return {
            "bootstrap_servers": self.servers,
            "client_id": "factstream",
            "metadata_max_age_ms": 30_000,
            **self.security.client_options(),
        }

    @asynccontextmanager
    async def _running(self, client: Client, stop: Callable[[], Awaitable[None]]) -> AsyncIterator[Client]:
        try:
            async with self.promptly():
                await client.start()
            with self._outages():
                yield client
        finally:
            stopping = asyncio.create_task(_quietly(stop()))
            await asyncio.wait([stopping], timeout=_CLOSE_SECONDS)

    @contextmanager
    def _outages(self) -> Iterator[None]:
        try:
            yield
        except KafkaConnectionError as error:
            raise Outage(
                "Kafka", f"no connection to {self.servers}; `factstream up` runs one here"
            ) from error
        except KafkaError as error:
            raise Outage("Kafka", f"{self.servers}: {error}") from error
        except TimeoutError:
            raise Outage("Kafka", f"{self.servers} did not answer in time") from None


async def _quietly(stopping: Awaitable[None]) -> None:
    """Stopping a failed client raises the error that it has already reported."""
    with suppress(KafkaError):
        await stopping
