"""Builds the queue worker and the receivers."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta

import httpx

from streams.app.kafka import open_cluster
from streams.core.failures import Refusal
from streams.core.fields import digest
from streams.kafka.loop.processor import Processor
from streams.queue.deliver import Deliver, Receiver
from streams.queue.items import QueueChange
from streams.queue.receivers.ozone import Ozone
from streams.queue.receivers.webhook import Webhook
from streams.queue.records import LaterChanges, read_change
from streams.settings import Settings


async def run_queue(settings: Settings) -> None:
    from streams.queue.store import open_store
    from streams.queue.view import Retention
    from streams.queue.worker import run_queue_worker

    # An old version can come back for as long as its dead letter is kept.
    states = settings.queue_lifetime + timedelta(days=settings.dead_letter_retention_days)
    with open_store(
        settings.home / "queue" / digest(settings.kafka_servers, settings.topic_prefix)[:8]
    ) as store:
        await run_queue_worker(open_cluster(settings), store, Retention(settings.queue_lifetime, states))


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
