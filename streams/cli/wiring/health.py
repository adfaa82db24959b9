"""Asks each part how it is."""

import asyncio
from dataclasses import dataclass

from streams.cli.wiring.kafka import open_cluster
from streams.core.failures import Outage
from streams.kafka.reading import group_health
from streams.settings import Settings

WORKERS = ("screen", "verify")


@dataclass(frozen=True)
class Health:
    part: str
    ok: bool
    detail: str
    lag: int | None = None


async def kafka_health(settings: Settings) -> Health:
    try:
        await open_cluster(settings).partitions()
    except Outage as outage:
        return Health("kafka", False, str(outage))
    return Health("kafka", True, settings.kafka_servers)


async def triton_health(settings: Settings) -> Health:
    if settings.serve_model == "worker":
        return Health("triton", True, "not used: the screen worker serves the model itself")
    from streams.cli.wiring.triton import open_triton

    try:
        async with open_triton(settings) as triton:
            score = await triton.probe()
    except Outage as outage:
        return Health("triton", False, str(outage))
    return Health(
        "triton", True, f"{settings.triton_url}, model {score.model}, threshold {score.threshold:g}"
    )


async def worker_health(settings: Settings, name: str) -> Health:
    try:
        group = await group_health(open_cluster(settings), name)
    except Outage as outage:
        return Health(name, False, str(outage))
    return Health(name, group.workers > 0, f"workers running: {group.workers}", group.lag)


async def all_health(settings: Settings) -> list[Health]:
    kafka, triton = await asyncio.gather(kafka_health(settings), triton_health(settings))
    workers = await asyncio.gather(*(worker_health(settings, name) for name in WORKERS if kafka.ok))
    return [kafka, triton, *workers]
