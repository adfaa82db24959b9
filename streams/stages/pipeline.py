"""The pipeline in one process: the same stages as the workers run, without Kafka between them."""

from collections import deque
from collections.abc import AsyncIterable, AsyncIterator, Sequence
from contextlib import suppress

from streams.core.events import Escalation, LabelEvent
from streams.core.failures import BadRecord, Outage
from streams.stages.retry import retrying_on_outage
from streams.stages.stage import Output, Stage

# Without Kafka to hold the work, a long outage ends the run.
_ATTEMPTS = 6
_MOST_HELD = 2


async def label_events(
    screened: AsyncIterable[Sequence[Output]], verify: Stage[Escalation] | None
) -> AsyncIterator[LabelEvent | BadRecord]:
    """Each post's events in turn. Without `verify`, escalations go no further.

    A post that meets an outage is tried again after the next, whose answer shows if it is itself the cause.
    """
    held = deque[LabelEvent | Escalation | BadRecord]()

    async def ending(output: LabelEvent | Escalation | BadRecord, attempts: int) -> LabelEvent | BadRecord:
        if not isinstance(output, Escalation):
            return output
        assert verify
        (outcome,) = await retrying_on_outage(verify, attempts)([output])
        (event,) = [outcome] if isinstance(outcome, BadRecord) else outcome
        assert isinstance(event, LabelEvent | BadRecord)
        return event

    async for outputs in screened:
        for output in outputs:
            if not (isinstance(output, LabelEvent) or (verify and isinstance(output, Escalation))):
                continue
            held.append(output)
            with suppress(Outage):
                held[-1] = await ending(output, 1)
            is_due = held[-1] is not output or sum(isinstance(e, Escalation) for e in held) > _MOST_HELD
            while held and (is_due or not isinstance(held[0], Escalation)):
                yield await ending(held.popleft(), _ATTEMPTS)
    for each in held:
        yield await ending(each, _ATTEMPTS)
