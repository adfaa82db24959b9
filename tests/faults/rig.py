"""Real brokers, Triton, PostgreSQL and workers, with a supervisor that does no more than Kubernetes would."""

import asyncio
import os
import re
import signal
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import httpx
from aiokafka.admin import NewTopic

from streams.app.database import open_database
from streams.app.health import triton_health
from streams.app.kafka import open_cluster
from streams.core.failures import Outage
from streams.kafka.reading.ranges import group_health
from streams.local.kafka import Quorum, kafka_service
from streams.local.process import Service
from streams.local.triton import triton_service
from streams.settings import PREFIX, load_settings
from tests.faults.endpoint import TIMEOUT_SECONDS, Endpoint
from tests.faults.posts import MAX_ESCALATION_BYTES
from tests.faults.stand_ins import ImageHost, Ozone, Webhook
from tests.faults.worker import WITHOUT
from tests.stack import COMMAND, free_ports, local_settings

_ROOT = Path(__file__).parents[2]
_EVIDENCE = _ROOT / "examples/evidence.jsonl"
ROLES = ["screen", "verify", "queue", "deliver"]
GROUPS = ["screen", "verify", "queue", "deliver.webhook", "deliver.ozone"]


class Rig:
    def __init__(self, folder, brokers, partitions, postgresql, without):
        self.folder, self.endpoint, self.postgresql = folder, Endpoint(), postgresql
        self.image_host, self.webhook, self.ozone = ImageHost(), Webhook(), Ozone()
        self.trouble = Counter()
        """What went wrong with the workers themselves."""
        self.in_hand = set()
        """The names of the services that a fault is busy with."""
        ports = free_ports(2 * brokers)
        self.variables = local_settings(folder / "home") | {
            "FACTSTREAM_KAFKA_SERVERS": ",".join(f"127.0.0.1:{port}" for port in ports[:brokers]),
            "FACTSTREAM_PARTITIONS": str(partitions),
            "FACTSTREAM_ENDPOINT_URL": f"{self.endpoint.url}/v1",
            "FACTSTREAM_ENDPOINT_MODEL": "stand-in",
            "FACTSTREAM_ENDPOINT_TIMEOUT_SECONDS": str(TIMEOUT_SECONDS),
            "FACTSTREAM_MAX_CALLS_PER_HOUR": "1000000",
            "FACTSTREAM_STUCK_SECONDS": "90",
            "FACTSTREAM_CAPTIONS": "false",
            "FACTSTREAM_CONFIG": os.devnull,
            "FACTSTREAM_IMAGE_HOSTS": f'["{self.image_host.address}"]',
            "FACTSTREAM_WEBHOOK_URL": self.webhook.url,
            "FACTSTREAM_WEBHOOK_SECRET": "whsec_" + "A" * 32,
            "FACTSTREAM_OZONE_URL": self.ozone.url,
            "FACTSTREAM_OZONE_DID": "did:plc:labeller",
            "FACTSTREAM_OZONE_PASSWORD": "password",
            "PYTHONPATH": str(_ROOT),
            WITHOUT: " ".join(without),
        }
        # The caller's own settings could point the faults' workers at a live stream.
        for name in [name for name in os.environ if name.startswith(PREFIX)]:
            del os.environ[name]
        self._use_topics("faults")
        self.brokers = self._brokers(ports[:brokers], Quorum(dict(enumerate(ports[brokers:], 1))))
        self.triton, self._triton_failure = self._triton(), None
        self.workers, self._hired = [], 0

    async def start(self):
        for server in [*self.brokers, self.triton]:
            server.start()
        adding, environment = [*COMMAND, "evidence", "add", _EVIDENCE], os.environ | self.variables
        await asyncio.to_thread(subprocess.run, adding, env=environment, check=True, capture_output=True)
        await until(self.brokers_are_in_step, "the brokers to start")
        await until(self._create_topics, "the topics")
        for role in ROLES * 2:
            self.add_worker(role)
        await until(self.is_whole, "the workers to start")

    async def start_afresh(self):
        """On the same servers, with new topics, a new database, and no receiver."""
        for worker in self.workers:
            worker.process.kill()
            worker.stop()
        self.workers = []
        self.variables |= {"FACTSTREAM_WEBHOOK_URL": "", "FACTSTREAM_OZONE_URL": "", WITHOUT: ""}
        self._use_topics("calm")
        await self.cluster.create_topics()
        for role in ROLES[:3]:
            self.add_worker(role)

    def _use_topics(self, prefix):
        self.variables |= {
            "FACTSTREAM_TOPIC_PREFIX": prefix,
            "FACTSTREAM_DATABASE_URL": self.postgresql.new_database(),
        }
        with patch.dict(os.environ, self.variables):
            self.settings = load_settings()
        self.cluster, self.database = open_cluster(self.settings), open_database(self.settings)

    def stop(self):
        for service in [*self.workers, self.triton, *self.brokers]:
            if service.running:
                service.process.kill()
            service.stop()
        for stand_in in self.endpoint, self.image_host, self.webhook, self.ozone:
            stand_in.shutdown()

    def add_worker(self, role):
        self._hired += 1
        name, command = f"{role}-{self._hired}", [sys.executable, "-m", "tests.faults.worker", "worker", role]
        worker = Service(name, command, log=self.folder / f"{name}.log", environment=self.variables)
        worker.start()
        self.workers.append(worker)

    def workers_of(self, role):
        return [worker for worker in self.workers if worker.name.startswith(role)]

    async def members(self, role):
        groups = [group for group in GROUPS if group.startswith(role)]
        return min([(await group_health(self.cluster, group)).workers for group in groups])

    async def supervise(self):
        async with httpx.AsyncClient(trust_env=False, timeout=1) as client:
            while True:
                for broker in self.brokers:
                    if not (broker.running or broker.name in self.in_hand):
                        broker.start()
                await asyncio.gather(
                    *(self._restart_if_dead(w, client) for w in self.workers), asyncio.sleep(2)
                )

    async def supervise_triton(self):
        while True:
            process, health = self.triton.process, await triton_health(self.settings)
            self._triton_failure = None if health.ok else health.detail
            is_ours = self.triton.name not in self.in_hand and self.triton.process is process
            if is_ours and (not self.triton.running or self.triton.is_broken()):
                self.triton.process.kill()
                self.triton.stop()
                self.triton.start()
            await asyncio.sleep(1)

    async def triton_answers(self):
        return (await triton_health(self.settings)).ok

    async def brokers_are_in_step(self):
        async with self.cluster.admin() as admin, self.cluster.with_timeout():
            count, topics = await admin.broker_count(), await admin.describe_topics()
        in_step = (len(part["isr"]) == len(part["replicas"]) for t in topics for part in t["partitions"])
        return count == len(self.brokers) and all(in_step)

    async def is_whole(self):
        for role in ROLES:
            if await self.members(role) != len(self.workers_of(role)):
                return False
        return await self.triton_answers()

    async def _restart_if_dead(self, worker, client):
        if worker.name in self.in_hand or worker not in self.workers:
            return
        if not worker.running:
            if not (worker.name.startswith("screen") and worker.process.returncode == -signal.SIGSEGV):
                self.trouble[f"{worker.name} ended by itself"] += 1
            worker.start()
        elif addresses := re.findall(r"http://\S+/livez", worker.log.read_text()):
            with suppress(httpx.TransportError):
                if (await client.get(addresses[-1])).status_code == 503:
                    self.trouble[f"{worker.name} failed its liveness check"] += 1

    async def _create_topics(self):
        topics, limit = self.cluster.topics, {"max.message.bytes": str(MAX_ESCALATION_BYTES)}
        async with self.cluster.admin() as admin, self.cluster.with_timeout():
            small = NewTopic(
                topics.escalations_for("match"), topics.partitions, len(self.brokers), topic_configs=limit
            )
            await admin.create_topics([small])
        await self.cluster.create_topics()
        return True

    def _brokers(self, ports, quorum):
        replicas, in_step = len(ports), len(ports) // 2 + 1
        overrides = {
            "default.replication.factor": replicas,
            "min.insync.replicas": in_step,
            "offsets.topic.num.partitions": replicas,
            "offsets.topic.replication.factor": replicas,
            "transaction.state.log.num.partitions": replicas,
            "transaction.state.log.replication.factor": replicas,
            "transaction.state.log.min.isr": in_step,
            "leader.imbalance.check.interval.seconds": 20,
        }
        return [
            kafka_service(
                self.folder / f"kafka-{node}",
                port,
                self.folder / f"kafka-{node}.log",
                lambda: True,
                node=node,
                quorum=quorum,
                overrides=overrides,
            )
            for node, port in enumerate(ports, 1)
        ]

    def _triton(self):
        triton = triton_service(
            int(self.settings.triton_url.split(":")[1]),
            self.settings.triton_metrics_port,
            self.folder / "triton.log",
            lambda: self._triton_failure,
        )
        weakened = triton.environment["MODEL_COMMAND"].replace(
            "streams.app.model_process", "tests.faults.model"
        )
        triton.environment = {**triton.environment, **self.variables, "MODEL_COMMAND": weakened}
        return triton


async def until(condition, what, seconds=900):
    """Asks again after a no, and after an outage."""
    try:
        async with asyncio.timeout(seconds):
            while True:
                with suppress(Outage):
                    if answer := await condition():
                        return answer
                await asyncio.sleep(0.5)
    except TimeoutError:
        raise AssertionError(f"waited {seconds} s for {what}") from None
