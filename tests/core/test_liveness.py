import asyncio
from types import SimpleNamespace

import pytest

from streams.core import liveness
from streams.core.failures import Outage
from streams.stages.retry import retry_on_outage


@pytest.mark.parametrize("retried_inside", [False, True])
@pytest.mark.parametrize(("silent_is_older", "stalled"), [(True, 100), (False, 0)])
async def test_an_outage_resets_the_clock_of_work_behind_it_but_not_older_work(
    monkeypatch, retried_inside, silent_is_older, stalled
):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(liveness, "time", clock)

    async def silent():
        with liveness.watch_for_stall():
            await asyncio.Event().wait()

    async def call():
        await asyncio.sleep(0)
        clock.monotonic = lambda: 100
        raise Outage("the service", "429")

    async def waiting():
        with liveness.watch_for_stall():
            await (retry_on_outage(call) if retried_inside else call())

    jobs = [silent(), retry_on_outage(waiting)]
    tasks = [asyncio.create_task(job) for job in (jobs if silent_is_older else reversed(jobs))]
    await asyncio.sleep(0.05)
    assert liveness.stalled_seconds() == stalled
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
