"""The deliver stage of one receiver: it gets each change at least once, and a post's in order."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Protocol
from weakref import WeakValueDictionary

from streams import metrics
from streams.core.concurrency import run_concurrently
from streams.core.failures import BadRecord, Outage
from streams.core.liveness import not_stalled
from streams.queue.items import QueueChange, QueueItem, Removal, RemovalReason, is_urgent
from streams.queue.receivers.client import UnclearFailure
from streams.stages.retry import retry_on_outage
from streams.stages.stage import Outcome

_AT_ONCE = 16
# While a receiver fails, one request is sent after each pause, however many changes wait.
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.05, 1
# A receiver may fail now and then, but not with a 4xx. So other failures take longer to blame on a change.
_STRIKES_OF_A_CLIENT_ERROR, _STRIKES = 3, 10


class Receiver(Protocol):
    name: str

    async def send(self, entry: QueueItem | Removal) -> bool:
        """False, if it needed no request. Raises `BadRecord` if it is rejected for good.

        Sending an entry twice must do no harm.
        """


@dataclass
class _Delivery:
    change: QueueChange
    entry: QueueItem | Removal
    began_at: float = field(default_factory=time.monotonic)
    strikes: int = 0
    """Its failures in a row, each of which was followed by a success for another post."""


class Deliver:
    """Without `is_patient`, a failure that may be the change's own rejects it at once."""

    def __init__(
        self,
        receiver: Receiver,
        is_superseded: Callable[[QueueChange], Awaitable[bool]],
        *,
        only_urgent: bool,
        is_patient: bool = True,
    ) -> None:
        self.receiver, self._is_superseded = receiver, is_superseded
        self._only_urgent, self._is_patient = only_urgent, is_patient
        self._turns = WeakValueDictionary[str, asyncio.Lock]()
        self._slots, self._pausing = asyncio.Semaphore(_AT_ONCE), asyncio.Lock()
        self._failing_since: float | None = None
        self._accepted = deque[_Delivery](maxlen=_AT_ONCE)
        self._accepted_at = float("-inf")

    async def __call__(self, changes: Sequence[QueueChange]) -> list[Outcome]:
        """Batches may overlap, if they begin in order. It cannot stall, as each request has a timeout."""
        with not_stalled():
            return await run_concurrently(*map(self._deliver, changes))

    async def _deliver(self, change: QueueChange) -> Outcome:
        if not (entry := self._to_send(change)):
            return []
        delivery = _Delivery(change, entry)
        async with self._turn_of(entry.post_id):
            try:
                await retry_on_outage(lambda: self._attempt(delivery))
            except BadRecord as rejection:
                metrics.DELIVERIES.labels(self.receiver.name, "rejected").inc()
                return rejection
        return []

    def _turn_of(self, post_id: str) -> asyncio.Lock:
        return self._turns.setdefault(post_id, asyncio.Lock())

    def _to_send(self, change: QueueChange) -> QueueItem | Removal | None:
        entry = change.entry
        if self._only_urgent and not change.was_urgent:
            return None
        if isinstance(entry, Removal):
            return entry
        if entry.expires_at <= datetime.now(UTC):
            return None
        if self._only_urgent and not is_urgent(entry):
            reason: RemovalReason = "undone" if entry.reopened_at else "downgraded"
            when = entry.reopened_at or entry.labeled_at
            return Removal.of(entry.post_id, reason, entry.change_id, when, entry.revision)
        return entry

    async def _attempt(self, delivery: _Delivery) -> None:
        async with self._slots:
            await self._pause_if_failing()
            # While an item waits, its post may be deleted or made private.
            if isinstance(delivery.entry, QueueItem) and await self._is_superseded(delivery.change):
                return
            try:
                if await self._send(delivery.entry):
                    self._accepted.appendleft(delivery)
                    self._accepted_at = time.monotonic()
            except Outage as failure:
                if isinstance(failure, UnclearFailure) and await self._is_to_blame(delivery, failure):
                    raise BadRecord("rejected", f"{self.receiver.name}: {failure.detail}") from None
                raise
            metrics.DELIVERIES.labels(self.receiver.name, "accepted").inc()

    async def _pause_if_failing(self) -> None:
        if self._failing_since:
            async with self._pausing:
                if since := self._failing_since:
                    await asyncio.sleep(
                        min(max((time.monotonic() - since) / 4, _SHORTEST_PAUSE), _LONGEST_PAUSE)
                    )

    async def _send(self, entry: QueueItem | Removal) -> bool:
        try:
            if was_sent := await self.receiver.send(entry):
                self._failing_since = None
        except Outage:
            self._failing_since = self._failing_since or time.monotonic()
            raise
        return was_sent

    async def _is_to_blame(self, delivery: _Delivery, failure: UnclearFailure) -> bool:
        """The receiver must work for others. It may drop a repeat before a part of it that is down."""
        if not self._is_patient:
            return True
        if self._accepted_at < delivery.began_at and not failure.is_client_error:
            return False
        if (works := await self._accepts_a_repeat()) is not None:
            delivery.strikes = delivery.strikes + 1 if works else 0
        return delivery.strikes >= (_STRIKES_OF_A_CLIENT_ERROR if failure.is_client_error else _STRIKES)

    async def _accepts_a_repeat(self) -> bool | None:
        """Sends a change that it has lately accepted again. None, if each could overtake a later one."""
        for last in list(self._accepted):
            if (turn := self._turn_of(last.entry.post_id)).locked():
                continue
            async with turn:
                if not await self._is_superseded(last.change):
                    with suppress(Outage, BadRecord):
                        return await self._send(last.entry)
                    return False
        return None
