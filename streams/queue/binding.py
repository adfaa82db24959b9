"""Ties a database to one cluster's topics, and tells how far it has read them.

The database's id is the record of a topic. So a database that is empty by mistake, or is another
installation's, is refused: it would show an empty queue, and give out what has been erased.
"""

import asyncio
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from sqlalchemy import Connection, delete

from streams.core.failures import Outage, Refusal
from streams.core.fields import Frozen
from streams.database import tables
from streams.database.connection import SERVICE, Database, lock
from streams.database.installation import (
    read_installation,
    read_positions,
    save_positions,
    update_installation,
)
from streams.kafka.cluster import Cluster
from streams.kafka.reading.ranges import group_health, oldest_records, read_topic, retained_by_topic
from streams.kafka.records import Message, read_model
from streams.kafka.sending import send_messages


class Binding(Frozen):
    schema_version: Literal[1] = 1
    database: str
    replaces: bool = False
    """Otherwise the first binding stands, so of two databases that start together, one is refused."""


async def check_binding(cluster: Cluster, database: Database) -> Binding | None:
    """Refuses another database than the cluster's. None, if neither has been bound yet."""
    ours = await database.read(read_installation)
    binding, topics = (
        await _read_binding(cluster),
        f"the topics {cluster.topics.prefix}.* at {cluster.servers}",
    )
    if binding and binding.database != ours.id:
        found = "is another installation's" if ours.is_bound else "is empty"
        raise Refusal(
            f"{topics} have a database already, but {database.name} {found}; set database_url to theirs, or "
            "restore its backup. If it is lost for good, `factstream database adopt` starts from the topics"
        )
    if ours.is_bound and not binding:
        raise Refusal(
            f"{database.name} belongs to other topics than {topics}; check kafka_servers, topic_prefix and "
            "database_url. If its own are lost for good, `factstream database adopt` moves it to these"
        )
    return binding


async def bind(cluster: Cluster, database: Database, *, replace: bool = False) -> Binding:
    """The first worker to start does this. With `replace`, the topics are then read from their start."""
    await cluster.create_topics()
    if replace or not (binding := await check_binding(cluster, database)):
        if replace:
            await database.write(lambda connection: connection.execute(delete(tables.positions)))
        binding = Binding(database=(await database.read(read_installation)).id, replaces=replace)
        await send_messages(
            cluster, [Message(cluster.topics.database, b"database", binding.model_dump_json().encode())]
        )
        await check_binding(cluster, database)
    await database.write(update_installation, is_bound=True)
    return binding


async def begin_queue(cluster: Cluster, database: Database) -> None:
    """Binds, and notes whether the first release's queue worker has read these topics."""
    binding, topics = await bind(cluster, database), cluster.topics
    offsets = await cluster.committed(topics.group_of("queue"), await cluster.partitions(topics.labels))
    was_read = any(offsets.values()) or any((await retained_by_topic(cluster, topics.queue)).values())
    cut, _ = await oldest_records(cluster, topics.labels)

    def note(connection: Connection) -> None:
        lock(connection, "start")
        if not read_installation(connection).started_at:
            now = datetime.now(UTC)
            upgraded_at = now if was_read and not binding.replaces else None
            update_installation(connection, started_at=now, upgraded_at=upgraded_at, removed_before=cut)

    await database.write(note)


async def unread_records(cluster: Cluster, database: Database, seconds: float = 0) -> int:
    """Of those that are committed now. If a queue worker is running, it waits so long for them to be read."""
    kept, deadline = (
        await retained_by_topic(cluster, *cluster.topics.inputs_of("queue")),
        time.monotonic() + seconds,
    )
    has_worker = False
    while True:
        read = await database.read(read_positions)
        unread = sum(len(range(max(read.get(key, 0), span.start), span.stop)) for key, span in kept.items())
        if not unread or time.monotonic() >= deadline:
            return unread
        if not (has_worker := has_worker or bool((await group_health(cluster, "queue")).workers)):
            return unread
        await asyncio.sleep(0.02)


@dataclass(frozen=True)
class StoredPositions:
    """The queue worker's offsets, as the database has them. After a restore they are behind its group's."""

    database: Database

    async def load(self, partition: tuple[str, int]) -> int | None:
        return (await self.database.read(read_positions)).get(partition)

    async def save(self, partition: tuple[str, int], previous: int | None, next_offset: int) -> None:
        await self.database.write(_move, partition, previous, next_offset)


def _move(connection: Connection, partition: tuple[str, int], previous: int | None, next_offset: int) -> None:
    if previous is not None:
        if (stored := read_positions(connection).get(partition, -1)) < previous:
            raise Outage(SERVICE, "it has lost records that it had stored, so they are read again")
        next_offset = max(next_offset, stored)  # The write of a loop that has ended may come late.
    save_positions(connection, {partition: next_offset})


async def _read_binding(cluster: Cluster) -> Binding | None:
    standing = None
    async for records in read_topic(cluster, cluster.topics.database):
        for binding in (read_model(Binding, record) for record in records):
            if isinstance(binding, Binding) and (binding.replaces or not standing):
                standing = binding
    return standing
