"""Makes the retries that are due, and sends their outputs exactly once. One worker does it for each cause.

The database names a batch before it is sent, and the batch's transaction leaves that name with the worker's
group. So the next sender can tell whether the last batch was committed.
"""

import asyncio
import uuid
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import structlog
from aiokafka import AIOKafkaProducer, TopicPartition
from sqlalchemy import Connection, select, update

from streams.core.failures import Outage
from streams.database.connection import Database
from streams.database.events import StoredEvent
from streams.database.tables import events, retries
from streams.kafka.cluster import Cluster
from streams.kafka.records import Message
from streams.kafka.transaction import commit, fencing_producer
from streams.queue.binding import check_binding
from streams.queue.retries import Retry, RetryCause, due_rows, set_columns
from streams.queue.state_store import lock_queue
from streams.stages.retry import retry_on_outage

Outputs = Mapping[bytes, Sequence[Message]]
"""By the key of each post whose retry is over. The others are tried again later."""

_IDLE_SECONDS = 1

log = structlog.get_logger()


@dataclass(frozen=True)
class RetrySender:
    cluster: Cluster
    database: Database
    group: str
    rooms: Mapping[RetryCause, Callable[[], Awaitable[int]]]
    """How many of each cause to make now."""
    attempt: Callable[[Sequence[Retry]], Awaitable[Outputs]]

    async def run(self) -> None:
        """Runs until cancelled."""
        await retry_on_outage(self._run_as_owner)

    @property
    def _noted_at(self) -> TopicPartition:
        """No group consumes this partition, so its offset is free to carry a name."""
        return TopicPartition(self.cluster.topics.database, 0)

    async def _run_as_owner(self) -> None:
        await check_binding(self.cluster, self.database)
        async with fencing_producer(self.cluster, f"{self.group}.retries") as producer:
            for last in (await self.cluster.last_commits(self.group, [self._noted_at])).values():
                await self.database.write(_finish, last.metadata)
            while True:
                if due := await self._next_due():
                    await self._send(producer, due, await self.attempt(due))
                else:
                    await asyncio.sleep(_IDLE_SECONDS)

    async def _next_due(self) -> list[Retry]:
        """Of the first cause that has any, and room for them."""
        for cause, room in self.rooms.items():
            is_any_due = await self.database.read(_due, cause, 1)
            if is_any_due and (due := await self.database.read(_due, cause, await room())):
                return due
        return []

    async def _send(self, producer: AIOKafkaProducer, due: Sequence[Retry], outputs: Outputs) -> None:
        batch, over = uuid.uuid4().hex, [retry for retry in due if retry.post in outputs]
        await self.database.write(_begin, batch, over, [retry for retry in due if retry.post not in outputs])
        messages, name = [each for its in outputs.values() for each in its], {self._noted_at: (1, batch)}
        if messages and (refused := await commit(self.cluster, producer, messages, self.group, name)):
            # The post has its label, and a retry is no record that could become a dead letter.
            await self.database.write(_begin, batch, [], [r for r in over if refused in outputs[r.post]])
            raise Outage("Kafka", f"an output of a retry is too large for {refused.topic}")
        await self.database.write(_finish, batch)
        log.info("tried posts again", cause=due[0].cause, posts=len(due), postponed=len(due) - len(over))


def _due(connection: Connection, cause: RetryCause, most: int) -> list[Retry]:
    """The newest faults first: those that have lasted are the least likely to be over."""
    is_its_event = (events.c.post == retries.c.post) & (events.c.id == retries.c.event)
    query = select(retries.c.post, retries.c.since, events.c.body).join(events, is_its_event)
    rows = connection.execute(query.where(due_rows(cause)).order_by(retries.c.since.desc()).limit(most))
    return [Retry(post, cause, StoredEvent.unpack(body).event, since) for post, since, body in rows]


def _begin(connection: Connection, batch: str, over: Sequence[Retry], postponed: Sequence[Retry]) -> None:
    lock_queue(connection)
    now = datetime.now(UTC)
    set_columns(connection, ((retry, {"batch": batch}) for retry in over))
    set_columns(connection, ((retry, {"batch": None, "due_at": retry.due_after(now)}) for retry in postponed))


def _finish(connection: Connection, batch: str) -> None:
    lock_queue(connection)
    was_sent = retries.c.due_at.is_not(None) & (retries.c.batch == batch)
    connection.execute(update(retries).where(was_sent).values(due_at=None))
