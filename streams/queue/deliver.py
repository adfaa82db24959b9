"""The deliver stage: each change of the queue goes to every receiver, at least once."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Protocol

from streams import metrics
from streams.core.concurrency import run_concurrently
from streams.core.failures import BadRecord
from streams.queue.items import QueueChange, QueueItem, Removal, RemovalReason, is_urgent
from streams.stages.retry import retry_on_outage
from streams.stages.stage import Outcome


class Receiver(Protocol):
    name: str

    async def send(self, entry: QueueItem | Removal) -> None:
        """Raises `BadRecord` if it is rejected for good. Sending an entry twice must do no harm."""


@dataclass(frozen=True)
class Deliver:
    receivers: Sequence[Receiver]
    is_superseded: Callable[[QueueChange], Awaitable[bool]]
    only_urgent: bool

    async def __call__(self, changes: Sequence[QueueChange]) -> list[Outcome]:
        """One after another, so that a post's removal never overtakes its item."""
        return [await self._deliver(change) for change in changes]

    async def _deliver(self, change: QueueChange) -> Outcome:
        if not (entry := self._to_send(change)):
            return []
        rejections = await run_concurrently(
            *(self._send(receiver, entry, change) for receiver in self.receivers)
        )
        said = "; ".join(map(str, filter(None, rejections)))
        return BadRecord("rejected", said) if said else []

    def _to_send(self, change: QueueChange) -> QueueItem | Removal | None:
        entry = change.entry
        if self.only_urgent and not change.was_urgent:
            return None
        if isinstance(entry, Removal):
            return entry
        if entry.expires_at <= datetime.now(UTC):
            return None
        if self.only_urgent and not is_urgent(entry):
            reason: RemovalReason = "undone" if entry.reopened_at else "downgraded"
            when = entry.reopened_at or entry.labeled_at
            return Removal.of(entry.post_id, reason, entry.change_id, when, entry.revision)
        return entry

    async def _send(
        self, receiver: Receiver, entry: QueueItem | Removal, change: QueueChange
    ) -> BadRecord | None:
        """Retries for this receiver alone, so that the others get no repeats."""

        async def attempt() -> None:
            # While an item waits, its post may be deleted or made private.
            if isinstance(entry, Removal) or not await self.is_superseded(change):
                await receiver.send(entry)
                metrics.DELIVERIES.labels(receiver.name, "accepted").inc()

        try:
            await retry_on_outage(attempt)
        except BadRecord as rejection:
            metrics.DELIVERIES.labels(receiver.name, "rejected").inc()
            return rejection
        return None
