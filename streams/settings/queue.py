"""Settings of the moderation queue and of its receivers."""

from datetime import timedelta

from pydantic import Field

from streams.core.fields import Frozen


class QueueSettings(Frozen):
    queue_days: float = Field(14, gt=0, le=3650)

    @property
    def queue_lifetime(self) -> timedelta:
        return timedelta(days=self.queue_days)
