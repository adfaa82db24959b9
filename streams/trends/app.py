"""The Faust app. It reads sightings and erasures, and raises the claims that are spreading.

Faust reads aborted records too, and may read any record twice. Neither changes the window.
"""

import asyncio
import logging
import tempfile
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import batched
from typing import Any, cast

import faust
import mode
import structlog
from faust.types import Message
from pydantic import BaseModel

from streams import metrics
from streams.core.concurrency import run_concurrently
from streams.core.erasure import Erasure
from streams.core.failures import BadRecord, Outage
from streams.core.liveness import watch_for_stall
from streams.core.sighting import Sighting
from streams.kafka.cluster import Cluster
from streams.kafka.records import read_model
from streams.kafka.security import Security
from streams.stages.retry import retry_on_outage
from streams.trends.offsets import Offsets
from streams.trends.raising import Raiser, default_threshold
from streams.trends.store import TrendStore
from streams.trends.table import OnePartitionTable, WindowTable
from streams.trends.window import Window

_BATCH, _BATCH_SECONDS, _IDLE_SECONDS = 4000, 0.5, 5

log = structlog.get_logger()


@dataclass(frozen=True)
class TrendOptions:
    window: timedelta
    per_day: int
    authors: int | None


class Trends:
    def __init__(self, app: faust.App, cluster: Cluster, store: TrendStore, options: TrendOptions) -> None:
        self._options, self._store, self._raiser = options, store, Raiser(store, options.per_day)
        self._window, self._table = Window(options.window), WindowTable(app, options.window)
        self._lock, self.offsets = asyncio.Lock(), Offsets(cluster, lambda: app.producer.flush())
        self._app, self._sightings_topic = app, cluster.topics.sightings
        # As raw bytes, because a record that Faust cannot parse stalls `take`.
        sightings, erasures = (
            app.topic(name, key_serializer="raw", value_serializer="raw", allow_empty=True, acks=False)
            for name in cluster.topics.inputs_of("trends")
        )
        app.agent(sightings)(self._read_sightings)
        app.agent(erasures)(self._read_erasures)
        app.timer(_IDLE_SECONDS)(self._pass_time)
        self._table.table.on_recover(self._recover)

    async def _read_sightings(self, stream: faust.StreamT[bytes]) -> None:
        async for records in self._batches(stream):
            await self._step(sightings=list(_readable(Sighting, records)))
            metrics.SIGHTINGS.inc(len(records))

    async def _read_erasures(self, stream: faust.StreamT[bytes]) -> None:
        async for records in self._batches(stream):
            await self._step(erasures=list(_readable(Erasure, records)))

    async def _batches(self, stream: faust.StreamT[Any]) -> AsyncIterator[list[Message]]:
        """A batch counts as handled once the next is asked for."""
        async for events in cast(faust.Stream[Any], stream).take_events(_BATCH, within=_BATCH_SECONDS):
            yield [event.message for event in events]
            last = events[-1].message
            self.offsets.note_handled(last.topic, last.partition, last.offset)

    async def _pass_time(self) -> None:
        await self._step()

    async def _recover(self) -> None:
        """Faust calls it after every rebalance, before the agents go on."""
        async with self._lock:
            now = datetime.now(UTC)
            # Another worker may have had the partition since.
            self._window, self._raiser = (
                Window(self._options.window),
                Raiser(self._store, self._options.per_day),
            )
            for sightings in batched(self._table.load(), _BATCH):
                self._window.add(sightings, now)
                await asyncio.sleep(0)
            clusters = self._window.changed_clusters()
            await retry_on_outage(lambda: self._store.recognize(clusters))
        is_active = any(each.topic == self._sightings_topic for each in self._app.assignor.assigned_actives())
        log.info("working" if is_active else "standing by", clusters=len(clusters))

    async def _step(self, sightings: Sequence[Sighting] = (), erasures: Sequence[Erasure] = ()) -> None:
        async with self._lock:
            now, window = datetime.now(UTC), self._window
            if erasures:
                window.erase(erasures)
            counted = window.add(sightings, now)
            window.expire(now)
            in_window = self._table.count(counted, now)
            threshold = self._options.authors or default_threshold(in_window)
            with watch_for_stall():
                closed = await retry_on_outage(lambda: self._store.closed_centres(window.changed_clusters()))
                window.split_off_claims(threshold, closed)
                self._table.save(window.take_changed_posts())
                await retry_on_outage(lambda: self._raiser.update(window.changed_clusters(), threshold, now))
            window.forget_changes()
            metrics.TREND_THRESHOLD.set(threshold)
            for kind, clusters in window.clusters.items():
                metrics.TREND_CLUSTERS.labels(kind).set(len(clusters))


async def run_trends(cluster: Cluster, store: TrendStore, options: TrendOptions) -> None:
    """Runs until cancelled. When Faust gives up on Kafka, that is an `Outage`."""
    for name in "faust", "mode":
        logging.getLogger(name).setLevel(logging.CRITICAL)
    with tempfile.TemporaryDirectory() as folder:
        app = faust.App(
            cluster.topics.group_of("trends"),
            Table=OnePartitionTable,
            # By default, an agent that raises is started again, after the batch that it dropped.
            agent_supervisor=mode.CrashingSupervisor,
            broker=[f"kafka://{server}" for server in cluster.servers.split(",")],
            broker_credentials=_credentials(cluster.security),
            broker_client_id="factstream",
            broker_session_timeout=10,
            broker_heartbeat_interval=1,
            consumer_max_fetch_size=4 * 2**20,
            datadir=folder,
            producer_linger=0.05,
            table_standby_replicas=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
            web_enabled=False,
        )
        trends = Trends(app, cluster, store, options)
        try:
            await run_concurrently(_run_app(app, cluster), trends.offsets.run())
        finally:
            await app.stop()


async def _run_app(app: faust.App, cluster: Cluster) -> None:
    async with cluster.named_failures():
        await app.start()
        await app.wait_until_stopped()
        raise app.crash_reason or Outage("Kafka", "Faust has stopped")


def _credentials(security: Security) -> faust.auth.Credentials | None:
    if login := security.login:
        return faust.SASLCredentials(
            username=login.user,
            password=login.password.get_secret_value(),
            mechanism=login.mechanism,
            ssl_context=security.tls,
        )
    return faust.SSLCredentials(security.tls) if security.tls else None


def _readable[Model: BaseModel](model: type[Model], records: Iterable[Message]) -> Iterator[Model]:
    for record in records:
        if isinstance(read := read_model(model, record), BadRecord):
            log.warning("left out an unreadable record", cause=str(read))
        else:
            yield read
