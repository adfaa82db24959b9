"""Builds the queue worker and the receivers."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from datetime import timedelta
from functools import partial
from typing import Any

from streams.app.kafka import open_cluster
from streams.app.posts import post_reader
from streams.core.fields import digest
from streams.core.memory import collect_less_often, limit_heaps
from streams.kafka.loop.processor import Processor
from streams.kafka.loop.worker import split_group
from streams.queue.items import QueueChange
from streams.queue.later_changes import LaterChanges
from streams.queue.records import read_change, read_queue_input
from streams.settings import Settings
from streams.settings.queue import RECEIVERS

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


async def prepare_delivery(settings: Settings) -> None:
    in_use, every = ([f"deliver.{name}" for name in names] for names in (settings.receivers, RECEIVERS))
    await split_group(open_cluster(settings), "deliver", in_use, every)


@asynccontextmanager
async def open_deliver_processors(
    settings: Settings, *, is_patient: bool = True
) -> AsyncIterator[list[Processor[QueueChange]]]:
    """One for each receiver, with a consumer group of its own."""
    from streams.queue.deliver import Deliver, Receiver
    from streams.queue.receivers.client import open_session
    from streams.queue.receivers.ozone import Ozone
    from streams.queue.receivers.webhook import Webhook

    collect_less_often()
    cluster, processors = open_cluster(settings), []
    async with AsyncExitStack() as opened:
        session, receivers = await opened.enter_async_context(open_session()), list[Receiver]()
        if (url := settings.webhook_url) and (secret := settings.webhook_secret):
            receivers.append(Webhook(session, url.get_secret_value(), secret.get_secret_value()))
        if (
            (url := settings.ozone_url)
            and (did := settings.ozone_did)
            and (secret := settings.ozone_password)
        ):
            receivers.append(Ozone(session, url.get_secret_value(), did, secret.get_secret_value()))
        for receiver in receivers:
            later = await opened.enter_async_context(aclosing(LaterChanges(cluster)))
            only_urgent = settings.deliver == "urgent"
            deliver = Deliver(receiver, later.supersede, only_urgent=only_urgent, is_patient=is_patient)
            # The window is wide, so that later changes go on while one keeps failing.
            name = f"deliver.{receiver.name}"
            processors.append(Processor(name, cluster.topics, read_change, deliver, batch_size=64, window=64))
        yield processors
