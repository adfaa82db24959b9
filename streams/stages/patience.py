"""Waiting out an outage."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import stamina
import structlog

from streams import metrics
from streams.core import liveness
from streams.core.failures import Outage

Result = TypeVar("Result")

log = structlog.get_logger()


async def patiently(work: Callable[[], Awaitable[Result]], attempts: int | None = None) -> Result:
    """Tries `work` again after each `Outage`, with growing pauses. By default it never gives up."""

    @stamina.retry(on=Outage, attempts=attempts or 2**63, timeout=None, wait_initial=0.25, wait_max=5)
    async def attempt() -> Result:
        try:
            return await work()
        except Outage as outage:
            liveness.excuse()
            metrics.OUTAGES.labels(outage.service).inc()
            log.warning("waiting", cause=str(outage))
            raise

    return await attempt()
