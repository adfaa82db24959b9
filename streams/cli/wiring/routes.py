"""The workers' routes, as the settings describe them."""

import functools
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from streams.cli.wiring.kafka import open_cluster
from streams.kafka.records import read_escalation, read_post
from streams.kafka.route import Route
from streams.settings import Settings


@asynccontextmanager
async def open_route(settings: Settings, name: str) -> AsyncIterator[Route[Any]]:
    topics = open_cluster(settings).topics
    if name == "screen":
        from streams.cli.wiring.screen import open_screen

        async with open_screen(settings) as screen:
            read = functools.partial(read_post, limits=settings)
            yield Route(name, topics, read, screen, settings.screen_batch_size, settings.screen_window)
    else:
        from streams.cli.wiring.verifier import open_verify

        async with open_verify(settings) as verify:
            yield Route(name, topics, read_escalation, verify, batch_size=1, window=settings.verify_window)
