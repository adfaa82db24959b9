"""Builds the services that `up` runs."""

import asyncio
import sys
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any

from streams.app.health import Health, kafka_health, triton_health, worker_health, workers
from streams.app.kafka import open_cluster
from streams.app.lock import lock_or_refuse
from streams.core.failures import Notice, Refusal, Report
from streams.disk import write_problem
from streams.local.kafka import kafka_service
from streams.local.process import Service, claim_port, local_port
from streams.local.stack import running
from streams.local.triton import triton_service
from streams.settings import Settings

# -P, so that a `streams` folder in the working directory is not taken for ours.
_FACTSTREAM = [sys.executable, "-P", "-m", "streams"]


@contextmanager
def local_stack(settings: Settings, report: Report, *, with_workers: bool) -> Iterator[list[Service]]:
    """Enters once everything answers, and leaves no process behind."""
    taken = f"`up` is already running for {settings.home}"
    with lock_or_refuse(settings.home / "up.lock", taken, f"cannot use {settings.home} as the home"):
        if problem := write_problem(settings.home):
            raise Refusal(problem)
        servers = _servers(settings, report)
        started = [_worker(settings, name) for name in workers(settings) if with_workers]
        # In a process of its own, because building an engine takes memory that serving should not keep.
        with running([preparing := Service("prepare", [*_FACTSTREAM, "prepare", "screen"])]):
            if preparing.process and preparing.process.wait():
                raise Refusal("the model could not be prepared")
        with running(servers):
            asyncio.run(open_cluster(settings).create_topics())
            with running(started):
                yield servers + started


def _worker(settings: Settings, name: str) -> Service:
    # On shared cores, the screen comes before the verifier.
    command = [*(["nice", "-n", "5"] if name == "verify" else []), *_FACTSTREAM, "worker", name]
    # A receiver that is away does not keep its worker from being ready.
    group = f"deliver.{settings.receivers[0]}" if name == "deliver" else name
    return Service(f"the {name} worker", command, _is_ready(worker_health, settings, group))


def _servers(settings: Settings, report: Report) -> list[Service]:
    def triton_failure() -> str | None:
        health = asyncio.run(triton_health(settings))
        return None if health.ok else health.detail

    logs, triton = settings.home / "logs", []
    kafka_port = claim_port(local_port(settings.kafka_servers, "kafka_servers"), "Kafka", "kafka_servers")
    if settings.serve_model == "triton":
        port = claim_port(local_port(settings.triton_url, "triton_url"), "Triton", "triton_url")
        metrics_port = claim_port(settings.triton_metrics_port, "Triton's metrics", "triton_metrics_port")
        triton = [triton_service(port, metrics_port, logs / "triton.log", triton_failure)]
    else:
        report(
            Notice("No Triton (it needs Linux and serve_model=triton): the screen worker serves the model.")
        )
    is_ready = _is_ready(kafka_health, settings)
    return [kafka_service(settings.home / "kafka", kafka_port, logs / "kafka.log", is_ready), *triton]


def _is_ready(health: Callable[..., Coroutine[Any, Any, Health]], *arguments: object) -> Callable[[], bool]:
    return lambda: asyncio.run(health(*arguments)).ok
