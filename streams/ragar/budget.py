"""The cap on model calls in any hour, for all the workers of a database together."""

import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, delete, func, insert, select

from streams.database.connection import Database, lock
from streams.database.tables import calls
from streams.ragar.reasoner import Abstention


@dataclass(frozen=True)
class Budget:
    database: Database
    calls_per_hour: int | None
    matched_share: float
    """The last part of the hour's calls, which only posts that match a fact-check may use."""

    @asynccontextmanager
    async def call(self, matched: bool) -> AsyncIterator[None]:
        """Pays for one call. One that fails is refunded, or an outage would end as `over_budget`."""
        if self.calls_per_hour is None:
            yield
            return
        reserved = 0 if matched else int(self.calls_per_hour * self.matched_share)
        id = await self.database.write(self._spend, self.calls_per_hour - reserved)
        try:
            yield
        except Exception:
            await self.database.write(
                lambda connection: connection.execute(delete(calls).where(calls.c.id == id))
            )
            raise

    def _spend(self, connection: Connection, limit: int) -> str:
        lock(connection, "budget")
        now, id = datetime.now(UTC), uuid.uuid4().hex
        connection.execute(delete(calls).where(calls.c.at <= now - timedelta(hours=1)))
        if connection.execute(select(func.count()).select_from(calls)).scalar_one() >= limit:
            raise Abstention(
                "over_budget", f"Not checked: max_calls_per_hour ({self.calls_per_hour}) is used up."
            )
        connection.execute(insert(calls).values(id=id, at=now))
        return id
