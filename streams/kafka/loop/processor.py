"""Takes a batch of records through a stage, to the messages to write."""

import time
from collections import Counter
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import structlog
from aiokafka import ConsumerRecord

from streams import metrics
from streams.core.erasure import Erasure
from streams.core.events import Escalation, LabelEvent
from streams.core.failures import BadRecord
from streams.core.liveness import watch_for_stall
from streams.core.post import AccountDeletion, IncomingPost, Skipped, Source
from streams.kafka.admin.topics import Topics
from streams.kafka.records import (
    MAX_OUTPUT_BYTES,
    Message,
    source_of,
    write_dead_letter,
    write_erasure,
    write_output,
)
from streams.stages.poison import as_bad_record, isolating_poison
from streams.stages.retry import retrying_on_outage
from streams.stages.stage import Outcome, Stage

# What is kept of a record when the broker has refused one of its outputs as too large.
_EXCERPT_BYTES = 4096

log = structlog.get_logger()


class Processed(NamedTuple):
    record: ConsumerRecord
    source: Source
    outcome: Outcome | Skipped
    messages: list[Message]
    keep_bytes: int = MAX_OUTPUT_BYTES
    """How much of the record a dead letter may copy."""


class Positions(Protocol):
    """How far a stage's own store has read each partition."""

    async def load(self, partition: tuple[str, int]) -> int | None: ...

    async def save(self, partition: tuple[str, int], previous: int | None, next_offset: int) -> None:
        """Raises `Outage` if the store no longer has all that came before `previous`."""


@dataclass(frozen=True)
class Processor[Input]:
    name: str
    """Of its consumer group: the worker's role, and for a deliver worker a dot and the receiver."""
    topics: Topics
    read: Callable[[ConsumerRecord], Input | BadRecord | Skipped]
    stage: Stage[Input]
    batch_size: int
    window: int
    """How many batches of a partition may be in flight."""
    make_canary: Callable[[Input], Input] | None = None
    """See `PoisonIsolator`. Without it, any bug ends the worker."""
    positions: Positions | None = None
    """If they are behind the group's offsets, the records between are read again, without outputs."""
    single_task: Callable[[], Coroutine[Any, Any, None]] | None = None
    """Work for one worker of the group. It runs beside the loop of the first partition, until cancelled."""
    on_assigned: Callable[[int], None] | None = None
    """Is told how many partitions of its main topic the worker now has."""

    @property
    def role(self) -> str:
        return self.name.partition(".")[0]

    async def run(self, records: Sequence[ConsumerRecord]) -> list[Processed]:
        """Calls the stage inside its five wrappers, which stand here from the outside in."""
        inputs = [self._read(record) for record in records]  # 1. An unreadable record is a dead letter.

        @isolating_poison(self.make_canary)  # 2. So is a post that alone triggers a bug.
        @retrying_on_outage  # 3. The batch waits while a service is down.
        async def call_stage(batch: Sequence[Input]) -> Sequence[Outcome]:
            with (
                watch_for_stall(),  # 4. `/livez` fails if the call hangs.
                metrics.STAGE_SECONDS.labels(self.role).time(),  # 5. The call is timed.
            ):
                outcomes = await self.stage(batch)
            metrics.BATCH_SIZE.labels(self.role).observe(len(batch))
            return outcomes

        good = [item for item in inputs if not isinstance(item, BadRecord | Skipped)]
        outcomes = iter(await call_stage(good) if good else ())
        return [
            self._result(
                record,
                _origin(record, item),
                item if isinstance(item, BadRecord | Skipped) else next(outcomes),
                0 if _is_private(item) else MAX_OUTPUT_BYTES,
            )
            for record, item in zip(records, inputs, strict=True)
        ]

    def refused(self, result: Processed) -> Processed:
        """What to write instead, once the broker has refused one of the messages as too large."""
        failure = result.outcome
        if not isinstance(failure, BadRecord):
            failure = BadRecord("output_too_large", "an output is over its topic's max.message.bytes")
        return self._result(result.record, result.source, failure, min(result.keep_bytes, _EXCERPT_BYTES))

    def count(self, results: Sequence[Processed]) -> None:
        """Call it once the results are committed."""
        now, labels = time.time(), Counter[str]()
        waits = metrics.POST_TO_LABEL_SECONDS.labels(self.role)
        for record, source, outcome, _, _ in results:
            if isinstance(outcome, Skipped):
                metrics.SKIPPED.labels(outcome.kind).inc()
            elif isinstance(outcome, BadRecord):
                metrics.DEAD_LETTERS.labels(self.role, outcome.cause).inc()
                log.warning("dead letter", offset=record.offset, cause=outcome.cause, detail=str(outcome))
            else:
                for event in outcome:
                    if isinstance(event, LabelEvent):
                        labels[event.label] += 1
                        _count_reason_and_risk(event)
                        waits.observe(max(now - source.timestamp.timestamp(), 0))
        for label, count in labels.items():
            metrics.LABELS.labels(self.role, label).inc(count)

    def _read(self, record: ConsumerRecord) -> Input | BadRecord | Skipped:
        try:
            return self.read(record)
        except Exception as bug:  # noqa: BLE001  # Only the record can be the cause.
            failure = as_bad_record(bug)
            failure.is_private = True  # It was not read, so it may be.
            return failure

    def _result(
        self, record: ConsumerRecord, source: Source, outcome: Outcome | Skipped, keep_bytes: int
    ) -> Processed:
        if isinstance(outcome, AccountDeletion):
            deletion = write_erasure(Erasure.of("account", outcome.author, source.timestamp), self.topics)
            return Processed(record, source, outcome, [deletion], keep_bytes)
        if isinstance(outcome, Skipped):
            return Processed(record, source, outcome, [], keep_bytes)
        if not isinstance(outcome, BadRecord):
            messages = [write_output(output, self.topics) for output in outcome]
            if all(len(message.value or b"") <= MAX_OUTPUT_BYTES for message in messages):
                return Processed(record, source, outcome, messages, keep_bytes)
            outcome = BadRecord("output_too_large", f"an output is over {MAX_OUTPUT_BYTES} bytes")
        letter = write_dead_letter(record, outcome, source, self.topics, keep_bytes)
        return Processed(record, source, outcome, [letter], keep_bytes)


def _count_reason_and_risk(event: LabelEvent) -> None:
    if event.reason:
        metrics.REASONS.labels(event.label, event.reason).inc()
    if event.stage == "screen" and event.risk is not None:
        metrics.RISK.observe(event.risk)


def _is_private(item: object) -> bool:
    if isinstance(item, IncomingPost):
        return item.post.visibility == "private"
    return isinstance(item, BadRecord) and item.is_private


def _origin(record: ConsumerRecord, item: object) -> Source:
    if isinstance(item, Escalation):
        return item.event.source or source_of(record)
    return (item.source if isinstance(item, IncomingPost) else None) or source_of(record)
