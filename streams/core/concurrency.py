"""Running things side by side, so that a named failure keeps its name."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


async def run_concurrently(*jobs: Coroutine[Any, Any, T]) -> list[T]:
    """The jobs' results. The first to fail cancels the others, and its exception is raised, not a group."""
    # Before Python 3.13, a TaskGroup drops a cancellation that comes together with a failure.
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        for finishing in asyncio.as_completed(tasks):
            await finishing
        return [task.result() for task in tasks]
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
