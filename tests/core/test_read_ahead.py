import asyncio

import pytest

from streams.core.failures import Refusal
from streams.core.read_ahead import ReadAhead


async def test_reading_stays_a_bounded_way_ahead_and_a_failure_comes_after_the_items():
    read, taken = [], []

    def items():
        for number in range(200):
            read.append(number)
            yield number
        raise Refusal("unreadable")

    async def take_slowly():
        async for number in ReadAhead(items(), lambda _: 10, limit=50):
            await asyncio.sleep(0.001)
            taken.append(number)
            assert len(read) - len(taken) < 10

    with pytest.raises(Refusal, match="unreadable"):
        await take_slowly()
    assert taken == list(range(200))
