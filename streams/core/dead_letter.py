"""A dead letter, as people read it."""

from datetime import datetime

from streams.core.fields import Frozen
from streams.core.post import Source


class DeadLetter(Frozen):
    """A record that a worker could not handle. `topic`, `partition` and `offset` say where it was."""

    cause: str
    detail: str
    post_id: str | None
    topic: str
    partition: int
    offset: int
    source: Source
    truncated: bool
    failed_at: datetime
    retried: bool
