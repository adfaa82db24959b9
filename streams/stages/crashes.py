"""A post that kills the worker's own process, as a fault in OCR can, becomes a dead letter."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack

from streams.core.failures import BadRecord
from streams.core.liveness import not_stalled
from streams.crash_notes import CrashNotes
from streams.stages.stage import Outcome, Stage


class CrashIsolator[Input]:
    """The posts of a crash go through the stage one at a time, while nothing else does."""

    def __init__(
        self,
        stage: Stage[Input],
        notes: CrashNotes,
        key_of: Callable[[Input], str],
        make_canary: Callable[[Input], Input],
    ) -> None:
        self._stage, self._notes, self._key_of, self._make_canary = stage, notes, key_of, make_canary
        self._admitting, self._running = asyncio.Lock(), 0
        self._idle = asyncio.Event()
        self._idle.set()

    async def __call__(self, inputs: Sequence[Input]) -> list[Outcome]:
        keys = list(map(self._key_of, inputs))
        outcomes = {
            place: await self._alone(key, inputs[place])
            for place, key in enumerate(keys)
            if self._is_suspect(key)
        }
        if rest := [place for place in range(len(inputs)) if place not in outcomes]:
            together = await self._together(
                [keys[place] for place in rest], [inputs[place] for place in rest]
            )
            outcomes |= zip(rest, together, strict=True)
        return [outcomes[place] for place in range(len(inputs))]

    def _is_suspect(self, key: str) -> bool:
        """One kill from outside is common, and a worker holds hundreds of posts."""
        crashes = self._notes.crashes_with(key)
        return len(crashes) > 1 or any(crash.is_fault for crash in crashes)

    async def _together(self, keys: Sequence[str], inputs: Sequence[Input]) -> Sequence[Outcome]:
        with not_stalled():
            async with self._admitting:
                self._running += 1
                self._idle.clear()
        try:
            with self._notes.working_on(keys):
                return await self._stage(inputs)
        finally:
            self._running -= 1
            if not self._running:
                self._idle.set()

    async def _alone(self, key: str, suspect: Input) -> Outcome:
        if crashes := self._notes.fatal_crashes(key):
            return BadRecord("stage_failed", f"the worker's process died {crashes} times on this post alone")
        async with AsyncExitStack() as held:
            with not_stalled():
                await held.enter_async_context(self._admitting)
                await self._idle.wait()
            # A worker that dies on any post dies here, and blames none.
            if any(crash.was_alone for crash in self._notes.crashes_with(key)):
                await self._stage([self._make_canary(suspect)])
            with self._notes.working_on([key]):
                (outcome,) = await self._stage([suspect])
        self._notes.clear(key)
        return outcome
