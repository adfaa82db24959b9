"""Builds the queue worker and the receivers."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta
from functools import partial
from typing import Any

import httpx

from streams.app.kafka import open_cluster
from streams.app.posts import post_reader
from streams.core.failures import Refusal
from streams.core.fields import digest
from streams.core.memory import collect_less_often, limit_heaps
from streams.kafka.loop.processor import Processor
from streams.queue.deliver import Deliver, Receiver
from streams.queue.items import QueueChange
from streams.queue.receivers.ozone import Ozone
from streams.queue.receivers.webhook import Webhook
from streams.queue.records import LaterChanges, read_change, read_queue_input
from streams.settings import Settings

_LONGEST_DAYS = 300_000


def queue_processor(settings: Settings) -> Processor[Any]:
    from streams.app.database import open_database
    from streams.queue.binding import StoredPositions
    from streams.queue.maintenance import Retention
    from streams.queue.publisher import Publisher
    from streams.queue.stage import Canary, Store

    limit_heaps(1)
    collect_less_often()
    cluster, database = open_cluster(settings), open_database(settings)
    days = (
        settings.label_retention_days,
        min(settings.dead_letter_retention_days, settings.label_retention_days),
    )
    retention = Retention(
        settings.queue_lifetime, *(timedelta(days=min(each, _LONGEST_DAYS)) for each in days)
    )
    return Processor[Any](
        "queue",
        cluster.topics,
        partial(read_queue_input, topics=cluster.topics, read_post=post_reader(settings)),
        Store(database, settings.queue_lifetime),
        batch_size=1000,
        window=1,
        make_canary=lambda _: Canary(),
        positions=StoredPositions(database),
        single_task=Publisher(cluster, database, retention).run,
    )


async def prepare_queue(settings: Settings) -> None:
    from streams.app.database import open_database
    from streams.database.first_release import delete_queue_state
    from streams.queue.binding import begin_queue

    await begin_queue(open_cluster(settings), open_database(settings))
    delete_queue_state(settings.home / "queue" / digest(settings.kafka_servers, settings.topic_prefix)[:8])


@asynccontextmanager
async def open_deliver_processor(settings: Settings) -> AsyncIterator[Processor[QueueChange]]:
    if not settings.has_receiver:
        raise Refusal("no receiver is set: set webhook_url or ozone_url")
    async with httpx.AsyncClient() as client:
        receivers: list[Receiver] = []
        if (url := settings.webhook_url) and (secret := settings.webhook_secret):
            receivers.append(Webhook(client, url.get_secret_value(), secret.get_secret_value()))
        if (
            (url := settings.ozone_url)
            and (did := settings.ozone_did)
            and (secret := settings.ozone_password)
        ):
            receivers.append(Ozone(client, url.get_secret_value(), did, secret.get_secret_value()))
        cluster = open_cluster(settings)
        deliver = Deliver(
            receivers, LaterChanges(cluster).supersede, only_urgent=settings.deliver == "urgent"
        )
        yield Processor("deliver", cluster.topics, read_change, deliver, batch_size=16, window=1)
