import asyncio

import pytest

from streams.core.post import Limits, Post
from streams.intake.images import ImageLoader

FULL_WAIT = "over image_timeout_seconds (0.3)"
SHORT_WAIT = "its host has lately been over image_timeout_seconds, and is still slow"


@pytest.fixture
async def load(picture, monkeypatch):
    """Gives each image's failure, or None, from a host that never answers for a slow path."""
    # A twentieth of so short a limit would be too little for a busy machine to answer in.
    monkeypatch.setattr("streams.intake.slow_hosts._SHORT_WAIT", 0.7)
    monkeypatch.setattr("streams.intake.slow_hosts._MEMORY", 1000)
    monkeypatch.setattr("streams.intake.slow_hosts._BETWEEN_PROBES", 1000)

    async def serve(reader, writer):
        if b"/slow" in await reader.readline():
            await reader.read()
        else:
            await reader.readuntil(b"\r\n\r\n")
            writer.write(b"HTTP/1.0 200 OK\r\n\r\n" + picture())
        writer.close()

    limits = Limits(image_hosts=["127.0.0.1"], image_timeout_seconds=0.3)
    async with await asyncio.start_server(serve, "127.0.0.1") as server, ImageLoader(limits) as loader:
        port = server.sockets[0].getsockname()[1]

        async def load(*paths):
            _, skipped = await loader.load(
                Post(id=paths[0], images=[f"http://127.0.0.1:{port}/{p}" for p in paths])
            )
            return [next((s.reason for s in skipped if s.index == i), None) for i in range(len(paths))]

        await load("first")
        yield load


async def test_a_host_that_keeps_timing_out_gets_a_probe_and_then_a_short_wait_until_it_answers(load):
    assert await asyncio.gather(load("slow1"), load("slow2"), load("slow3")) == [[FULL_WAIT]] * 3
    assert await load("slow-probe") == [FULL_WAIT]
    assert await load("slow4") == [SHORT_WAIT]
    assert await load("quick") == [None]
    assert await load("slow5") == [FULL_WAIT]


async def test_one_post_is_one_strike(load):
    assert await load("slow1", "slow2", "slow3") == [FULL_WAIT] * 3
    assert [await load("slow4"), await load("slow5")] == [[FULL_WAIT]] * 2


async def test_slow_urls_on_a_host_that_answers_others_count_only_against_themselves(load):
    assert await load("slow1", "slow2", "slow3", "quick") == [*[FULL_WAIT] * 3, None]
    assert await load("slow1", "slow4") == [SHORT_WAIT, FULL_WAIT]
