"""Retries work while a service is down."""

from collections.abc import Awaitable, Callable

import stamina
import structlog

from streams import metrics
from streams.core import liveness
from streams.core.failures import Outage
from streams.stages.stage import Stage

log = structlog.get_logger()


async def retry_on_outage[T](work: Callable[[], Awaitable[T]], attempts: int | None = None) -> T:
    """Tries `work` again after each `Outage`, with growing pauses. By default it never gives up."""

    @stamina.retry(on=Outage, attempts=attempts or 2**63, timeout=None, wait_initial=0.25, wait_max=5)
    async def attempt() -> T:
        try:
            return await work()
        except Outage as outage:
            liveness.reset_stall_clock()
            metrics.OUTAGES.labels(outage.service).inc()
            log.warning("waiting", cause=str(outage))
            raise

    return await attempt()


def retrying_on_outage[Input](stage: Stage[Input], attempts: int | None = None) -> Stage[Input]:
    return lambda inputs: retry_on_outage(lambda: stage(inputs), attempts)
