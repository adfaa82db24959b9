"""The cap on model calls in any hour, for all the workers of a database together."""

import asyncio
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, delete, func, select, update

from streams.database.connection import Database, insert_new, lock
from streams.database.tables import calls
from streams.ragar.reasoner import Abstention

_HOUR = timedelta(hours=1)


@dataclass(eq=False)
class Reservation:
    """The calls that are set aside for one check. They are taken from the budget at its first call."""

    whole: int
    """The most that a whole check makes."""
    limit: int
    needs_whole: bool = False
    """Until then, single calls are of use: a post's stance usually settles it."""
    ids: list[str] = field(default_factory=list)
    used: int = 0

    def refund(self) -> None:
        """For a call that the model did no work on."""
        self.used -= 1


_current: ContextVar[Reservation] = ContextVar("reservation")


def require_whole_check() -> None:
    """From here on, the running check makes no call unless all the rest of it is paid for."""
    _current.get().needs_whole = True


@dataclass
class Budget:
    database: Database
    calls_per_hour: int | None
    matched_share: float
    """The last part of the hour's calls, which only posts that match a fact-check may use."""
    _open: set[Reservation] = field(default_factory=set)
    _taking: asyncio.Lock = field(default_factory=asyncio.Lock)
    _one_ended: asyncio.Event = field(default_factory=asyncio.Event)

    @asynccontextmanager
    async def for_check(self, whole: int, *, matched: bool) -> AsyncIterator[None]:
        """Calls inside share one reservation. What they leave of it goes back."""
        limit = self._limit(matched=matched)
        outer = _current.set(check := Reservation(min(whole, limit), limit))
        try:
            yield
        finally:
            _current.reset(outer)
            if check.ids:
                await self._end(check)

    @asynccontextmanager
    async def call(self) -> AsyncIterator[Reservation]:
        """Pays for one call, even if it fails. Outside a check, it is a check of its own."""
        async with nullcontext() if _current.get(None) else self.for_check(1, matched=False):
            check = _current.get()
            is_short = check.used == len(check.ids) or (check.needs_whole and len(check.ids) < check.whole)
            if self.calls_per_hour is not None and is_short:
                await self._reserve(check)
            check.used += 1
            yield check

    async def room_for_checks(self, whole: int) -> float:
        """How many checks of matched posts could begin now."""
        if self.calls_per_hour is None:
            return float("inf")
        left = self.calls_per_hour - await self.database.read(_spent)
        return max(left, 0) // max(min(whole, self.calls_per_hour), 1)

    def _limit(self, *, matched: bool) -> int:
        cap = self.calls_per_hour or 0
        return cap if matched else cap - int(cap * self.matched_share)

    async def _reserve(self, check: Reservation) -> None:
        """A check that has not begun waits for those under way, if they may give back enough."""
        wanted = max(check.whole - len(check.ids), 1)
        while True:
            one_ended, unused = self._one_ended, self._unused()
            if (left := await self._take(check, wanted)) >= wanted:
                return
            if check.ids or left + max(unused, self._unused()) < wanted:
                break
            await one_ended.wait()
        if check.needs_whole or await self._take(check, 1) < 1:
            raise Abstention(
                "over_budget", f"Not checked: max_calls_per_hour ({self.calls_per_hour}) is used up."
            )

    def _unused(self) -> int:
        return sum(len(check.ids) - check.used for check in self._open)

    async def _take(self, check: Reservation, count: int) -> int:
        """Takes all or none. Gives how many were left before."""
        ids = [uuid.uuid4().hex for _ in range(count)]
        # One at a time, or a check could miss a reservation that is stored and not yet noted here.
        async with self._taking:
            if (left := await self.database.write(_insert, ids, check.limit)) >= count:
                check.ids += ids
                self._open.add(check)
        return left

    async def _end(self, check: Reservation) -> None:
        try:
            await self.database.write(_settle, check.ids[: check.used], check.ids[check.used :])
        finally:
            self._open.remove(check)
            self._one_ended.set()
            self._one_ended = asyncio.Event()


def _spent(connection: Connection) -> int:
    recent = calls.c.at > datetime.now(UTC) - _HOUR
    return connection.execute(select(func.count()).where(recent)).scalar_one()


def _insert(connection: Connection, ids: list[str], limit: int) -> int:
    lock(connection, "budget")
    now = datetime.now(UTC)
    connection.execute(delete(calls).where(calls.c.at <= now - _HOUR))
    if (left := limit - _spent(connection)) >= len(ids):
        insert_new(connection, calls, [{"id": id, "at": now} for id in ids])
    return left


def _settle(connection: Connection, used: list[str], unused: list[str]) -> None:
    """The calls count from the check's end, so that no hour has more than the cap."""
    connection.execute(update(calls).where(calls.c.id.in_(used)).values(at=datetime.now(UTC)))
    connection.execute(delete(calls).where(calls.c.id.in_(unused)))
