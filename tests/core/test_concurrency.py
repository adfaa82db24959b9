import asyncio

import pytest

from streams.core.concurrency import PriorityLimit, one_ahead, run_concurrently
from streams.core.failures import Outage


async def test_a_cancellation_that_comes_with_an_outage_is_not_lost():
    winding_down = asyncio.Event()

    async def fenced():
        raise Outage("Kafka", "fenced")

    async def committing():
        try:
            await asyncio.Event().wait()
        finally:
            winding_down.set()
            await asyncio.sleep(0.05)

    loop = asyncio.create_task(run_concurrently(committing(), fenced()))
    await winding_down.wait()
    loop.cancel()
    with pytest.raises(asyncio.CancelledError):
        await loop


async def test_one_list_is_made_ahead_and_a_failure_comes_in_its_turn():
    made = []

    async def lists():
        for each in [1], [], [2]:
            made.append(each)
            yield each
        raise EOFError

    ahead = one_ahead(lists())
    assert await anext(ahead) == [1]
    await asyncio.sleep(0)
    assert made == [[1], []]
    assert [await anext(ahead), await anext(ahead)] == [[], [2]]
    with pytest.raises(EOFError):
        await anext(ahead)


async def test_the_most_urgent_goes_next_and_one_that_is_cancelled_takes_no_turn():
    limit, order = PriorityLimit(1), []

    async def job(name, priority):
        await limit.acquire(priority)
        order.append(name)
        limit.release()

    await limit.acquire(9)
    jobs = [asyncio.create_task(job(*each)) for each in [("a", 2), ("b", 0), ("c", 0), ("d", 1), ("e", 0)]]
    await asyncio.sleep(0)
    jobs[2].cancel()
    limit.release()
    jobs[1].cancel()  # It has just been admitted.
    await asyncio.wait(jobs)
    assert order == ["e", "d", "a"]
