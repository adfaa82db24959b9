"""What the database knows of itself: its one row of `installation`, and how far it has read each topic."""

from collections.abc import Mapping
from datetime import datetime

from sqlalchemy import Connection, select, update

from streams.database.connection import AnyRow, upsert
from streams.database.tables import installation, positions

Positions = Mapping[tuple[str, int], int]
"""The next offset of each topic and partition."""


def read_installation(connection: Connection) -> AnyRow:
    return connection.execute(select(installation)).one()


def update_installation(connection: Connection, /, **values: object) -> None:
    connection.execute(update(installation).values(values))


def read_positions(connection: Connection) -> Positions:
    return {(topic, partition): offset for topic, partition, offset in connection.execute(select(positions))}


def save_positions(connection: Connection, saved: Positions) -> None:
    rows = [{"topic": key[0], "partition": key[1], "next_offset": saved[key]} for key in sorted(saved)]
    upsert(connection, positions, rows)


def removal_notice(before: datetime) -> str:
    return f"retention has removed events from before {before:%Y-%m-%dT%H:%M:%SZ}"
