"""A post that alone triggers a bug becomes a dead letter. Any other bug ends the worker."""

import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import structlog

from streams.core.failures import BadRecord, Refusal
from streams.stages.stage import Outcome, Stage

_ATTEMPTS = 2

log = structlog.get_logger()


@dataclass(frozen=True)
class PoisonIsolator[Input]:
    stage: Stage[Input]
    make_canary: Callable[[Input], Input]
    """Makes a harmless input that is in no cache, and takes the suspect's path through the stage."""

    async def __call__(self, inputs: Sequence[Input]) -> Sequence[Outcome]:
        try:
            return await self.stage(inputs)
        except Refusal:
            raise
        except Exception:  # noqa: BLE001
            return [await self._alone(suspect) for suspect in inputs]

    async def _alone(self, suspect: Input) -> Outcome:
        """A post is poison if it keeps failing while the canary passes."""
        for _ in range(_ATTEMPTS):
            try:
                return (await self.stage([suspect]))[0]
            except Refusal:
                raise
            except Exception as error:  # noqa: BLE001
                await self.stage([self.make_canary(suspect)])
                bug = error
        return as_bad_record(bug)


def isolating_poison[Input](
    make_canary: Callable[[Input], Input] | None,
) -> Callable[[Stage[Input]], Stage[Input]]:
    return lambda stage: PoisonIsolator(stage, make_canary) if make_canary else stage


def as_bad_record(bug: Exception) -> BadRecord:
    """The exception's message stays out of the log and the dead letter: it may quote the post."""
    name = type(bug).__name__
    log.error(
        "a record sets off a bug", error=name, exception="".join(traceback.format_tb(bug.__traceback__))
    )
    return BadRecord("stage_failed", f"this record sets off a bug ({name}); the worker's log shows where")
