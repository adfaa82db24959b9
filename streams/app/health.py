"""Health checks of Kafka, Triton, the database and the workers."""

import asyncio
import math
from dataclasses import dataclass
from datetime import UTC, datetime

from streams.app.kafka import open_cluster
from streams.core.failures import Outage, Refusal
from streams.kafka.access import access_problems
from streams.kafka.admin.topics import days_kept
from streams.kafka.reading.ranges import group_health, oldest_among
from streams.settings import Settings

_LATE_SECONDS = 15


@dataclass(frozen=True)
class Health:
    part: str
    ok: bool
    detail: str
    lag: int | None = None


def workers(settings: Settings) -> list[str]:
    optional = {"trends": settings.trends_per_day, "deliver": settings.receivers}
    return ["screen", "verify", "queue", *(name for name, is_on in optional.items() if is_on)]


async def kafka_health(settings: Settings) -> Health:
    """Raises `Refusal` if Kafka answers but turns our settings down: waiting would not help."""
    try:
        await open_cluster(settings).partitions()
    except Outage as outage:
        return Health("kafka", False, str(outage))
    return Health("kafka", True, settings.kafka_servers)


async def triton_health(settings: Settings) -> Health:
    if settings.serve_model == "worker":
        return Health("triton", True, "not used: the screen worker serves the model itself")
    from streams.app.triton import open_triton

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
        if name == "deliver":
            return await _delivery_health(settings)
        if name == "trends":
            return await trends_health(settings)
        group = await group_health(open_cluster(settings), name)
    except Outage as outage:
        return Health(name, False, str(outage))
    return Health(name, group.workers > 0, f"workers running: {group.workers}", group.lag)


async def trends_health(settings: Settings) -> Health:
    """Its offset stops before a transaction's last marker, which is no lag."""
    group = await group_health(cluster := open_cluster(settings), "trends")
    lag = group.lag if await oldest_among(cluster, group.unread) else 0
    return Health("trends", group.workers > 0, f"workers running: {group.workers}", lag)


async def _delivery_health(settings: Settings) -> Health:
    cluster, late = open_cluster(settings), []
    groups = {name: await group_health(cluster, f"deliver.{name}") for name in settings.receivers}
    for name, group in groups.items():
        oldest = await oldest_among(cluster, group.unread)
        if oldest and (seconds := (datetime.now(UTC) - oldest).total_seconds()) > _LATE_SECONDS:
            late.append(f"a change has waited {seconds:.0f} s for {name}")
    running = min(group.workers for group in groups.values())
    detail = "; ".join([f"workers running: {running}", *late])
    return Health("deliver", running > 0 and not late, detail, max(group.lag for group in groups.values()))


async def database_health(settings: Settings) -> Health:
    from streams.app.database import checked_database
    from streams.queue.binding import unread_records

    try:
        database = await checked_database(settings)
        return Health("database", True, database.name, await unread_records(open_cluster(settings), database))
    except (Outage, Refusal) as failure:
        return Health("database", False, str(failure))


async def retention_health(settings: Settings) -> list[Health]:
    """A row for each topic that keeps posts for longer than one that we would create now."""
    cluster, rows = open_cluster(settings), []
    wanted = cluster.topics.managed()
    for name, config in sorted((await cluster.configs(*cluster.topics.with_personal_data())).items()):
        if (days := days_kept(config)) > max(settings.topic_retention_days, days_kept(wanted[name])):
            kept = "with no limit" if math.isinf(days) else f"for up to {days:.0f} days"
            change = ",".join(f"{key}={wanted[name][key]}" for key in ("retention.ms", "segment.ms"))
            detail = f"{name} keeps posts' words or ids {kept}; once the database has no lag, set {change}"
            rows.append(Health("retention", False, detail))
    return rows


async def all_health(settings: Settings) -> list[Health]:
    """Kafka, Triton, and then what Kafka tells of the workers."""
    (kafka, *rest), triton = await asyncio.gather(_stream_health(settings), triton_health(settings))
    return [kafka, triton, *rest]


async def _stream_health(settings: Settings) -> list[Health]:
    cluster, names = open_cluster(settings), workers(settings)
    try:
        problems, retention = await access_problems(cluster, names), await retention_health(settings)
    except (Outage, Refusal) as failure:
        return [Health("kafka", False, str(failure))]
    return [
        Health("kafka", True, settings.kafka_servers),
        *await asyncio.gather(*(worker_health(settings, name) for name in names), database_health(settings)),
        *(Health("access", False, problem) for problem in problems),
        *retention,
    ]
