"""The pipeline in one process: the same stages as the workers run, without Kafka between them."""

from collections.abc import AsyncIterable, AsyncIterator, Sequence

from streams.core.events import Escalation, LabelEvent
from streams.core.failures import BadRecord
from streams.stages.retry import retrying_on_outage
from streams.stages.stage import Output, Stage

# Without Kafka to hold the work, a long outage ends the run.
_ATTEMPTS = 6


async def label_events(
    screened: AsyncIterable[Sequence[Output]], verify: Stage[Escalation] | None
) -> AsyncIterator[LabelEvent | BadRecord]:
    """Each post's events in turn. Without `verify`, escalations go no further."""
    async for outputs in screened:
        for output in outputs:
            if isinstance(output, LabelEvent):
                yield output
            elif verify:
                (outcome,) = await retrying_on_outage(verify, _ATTEMPTS)([output])
                for ending in [outcome] if isinstance(outcome, BadRecord) else outcome:
                    assert not isinstance(ending, Escalation)
                    yield ending
