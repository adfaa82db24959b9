"""Runs `factstream up` and workers as a user would, on free ports. The benchmarks use it too."""

import os
import re
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

COMMAND = [sys.executable, "-m", "streams"]
# Each new client would read the system's certificates.
_HTTP = httpx.Client(trust_env=False)


def free_ports(count):
    with ExitStack() as held:
        return [
            held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


def local_settings(home):
    kafka, triton, metrics = free_ports(3)
    return {
        "FACTSTREAM_HOME": str(home),
        "FACTSTREAM_KAFKA_SERVERS": f"127.0.0.1:{kafka}",
        "FACTSTREAM_TRITON_URL": f"127.0.0.1:{triton}",
        "FACTSTREAM_TRITON_METRICS_PORT": str(metrics),
    } | {
        f"FACTSTREAM_{name}_METRICS_PORT": "0"
        for name in ("SCREEN", "VERIFY", "QUEUE", "DELIVER", "FOLLOW", "TRENDS")
    }


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return result


@dataclass
class Running:
    process: subprocess.Popen
    log: Path

    def wait_for(self, words, seconds=600):
        def said():
            assert self.process.poll() is None, self.log.read_text()
            return words in self.log.read_text()

        eventually(said, seconds)

    def metric(self, name, **labels):
        """The sum of a worker's samples that have these labels."""
        self.wait_for("/metrics")
        page = _HTTP.get(re.search(r"http://\S+/metrics", self.log.read_text())[0]).text
        samples = [sample for family in text_string_to_metric_families(page) for sample in family.samples]
        return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())

    def descendants(self, name=""):
        children = psutil.Process(self.process.pid).children(recursive=True)
        return [child for child in children if name in child.name()]


@contextmanager
def started(log, *arguments, settings=None):
    with log.open("w") as output:
        process = subprocess.Popen([*COMMAND, *arguments], env=os.environ | (settings or {}), stderr=output)
    try:
        yield Running(process, log)
    finally:
        process.terminate()
        process.wait(90)
