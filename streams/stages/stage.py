"""The contract between a stage and whatever runs it."""

from collections.abc import Awaitable, Callable, Sequence

from streams.core.events import Escalation, LabelEvent
from streams.core.failures import BadRecord
from streams.core.sighting import Sighting

Output = LabelEvent | Escalation | Sighting

Outcome = Sequence[Output] | BadRecord

type Stage[Input] = Callable[[Sequence[Input]], Awaitable[Sequence[Outcome]]]
"""Turns a batch of inputs into the outcome of each, in the same order.

A stage raises `Outage` when a service that it needs is down, and is then called again with the same batch.
Several calls may be under way at once, and any may be cancelled. It must not block the event loop.
"""
