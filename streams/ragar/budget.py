"""The cap on model calls in any hour, for all the workers of a home together."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from streams.ragar.database import VerifierDatabase
from streams.ragar.reasoner import Abstention


@dataclass(frozen=True)
class Budget:
    database: VerifierDatabase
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
        entry = await asyncio.to_thread(self._spend, self.calls_per_hour - reserved)
        try:
            yield
        except Exception:
            await asyncio.to_thread(self._refund, entry)
            raise

    def _spend(self, limit: int) -> int | None:
        now = time.time()
        with self.database.transaction() as connection:
            connection.execute("DELETE FROM calls WHERE at <= ?", [now - 3600])
            if connection.execute("SELECT count(*) FROM calls").fetchone()[0] >= limit:
                raise Abstention(
                    "over_budget", f"Not checked: max_calls_per_hour ({self.calls_per_hour}) is used up."
                )
            return connection.execute("INSERT INTO calls (at) VALUES (?)", [now]).lastrowid

    def _refund(self, entry: int | None) -> None:
        with self.database.transaction() as connection:
            connection.execute("DELETE FROM calls WHERE id = ?", [entry])
