"""The queue's view and its receivers, as the settings describe them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta

import httpx

from streams.cli.wiring.kafka import open_cluster
from streams.core.failures import Refusal
from streams.core.fields import digest
from streams.core.queue import Change
from streams.kafka.moderation import LaterChanges, read_change
from streams.kafka.route import Route
from streams.receivers.ozone import Ozone
from streams.receivers.webhook import Webhook
from streams.settings import Settings
from streams.stages.deliver import Deliver, Receiver


async def run_queue(settings: Settings) -> None:
    from streams.queue.app import keep_queue
    from streams.queue.store import open_store
    from streams.queue.view import Keeping

    # A dead letter that is tried again is the latest that an old version can come.
    standings = settings.queue_lifetime + timedelta(days=settings.dead_letter_retention_days)
    with open_store(
        settings.home / "queue" / digest(settings.kafka_servers, settings.topic_prefix)[:8]
    ) as store:
        await keep_queue(open_cluster(settings), store, Keeping(settings.queue_lifetime, standings))


@asynccontextmanager
async def open_deliver_route(settings: Settings) -> AsyncIterator[Route[Change]]:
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
        yield Route("deliver", cluster.topics, read_change, deliver, batch_size=16, window=1)
