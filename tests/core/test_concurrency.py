import asyncio

import pytest

from streams.core.concurrency import run_concurrently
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
