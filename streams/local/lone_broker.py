"""Starts a Kafka broker that is its own controller. Run it in the broker's folder.

python -m streams.local.lone_broker CONTROLLER_ADDRESS JAVA ARGUMENT...

After a kill, Kafka takes the dead broker for alive until its session ends, and then takes the leader from
every partition. A transaction that the new broker finishes just then gets no markers (KAFKA-20734), and its
batch is processed twice. So the controller first runs alone, and ends that session.
"""

import os
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from streams.local.process import Service

_LOG, _DATA = Path("fencing.log"), Path("data")
_LOG_LEVEL = "-Dorg.slf4j.simpleLogger.log.org.apache.kafka.controller.ReplicationControlManager=info"
_LONGEST_SECONDS, _FENCE_SECONDS = 60, 10


def _fence_killed_broker(address: str, command: Sequence[str]) -> None:
    settings = {
        "process.roles": "controller",
        "listeners": f"CONTROLLER://{address}",
        "advertised.listeners": f"CONTROLLER://{address}",
        "broker.session.timeout.ms": 200,
        "broker.heartbeat.interval.ms": 50,
    }
    overrides = [word for name, value in settings.items() for word in ("--override", f"{name}={value}")]
    controller = Service("Kafka's controller", [command[0], _LOG_LEVEL, *command[1:], *overrides], log=_LOG)
    _LOG.unlink(missing_ok=True)
    controller.start()

    def wait_until(condition: Callable[[], bool], seconds: float = _LONGEST_SECONDS) -> None:
        """If the controller fails, so will the broker, which reports it."""
        deadline = time.monotonic() + seconds
        while controller.running and not condition() and time.monotonic() < deadline:
            time.sleep(0.1)

    wait_until(lambda: b"controller activation" in _LOG.read_bytes())
    # A broker that was killed as it started is fenced already.
    wait_until(lambda: b"Fencing broker" in _LOG.read_bytes(), _FENCE_SECONDS)
    # That is logged before it is stored. An idle controller stores a record twice a second, in order.
    for _ in range(2):
        wait_until(partial(_metadata_exceeds, _metadata_bytes()))
    controller.stop()


def _metadata_exceeds(size: int) -> bool:
    return _metadata_bytes() > size


def _metadata_bytes() -> int:
    return sum(segment.stat().st_size for segment in _DATA.glob("__cluster_metadata-0/*.log"))


def main(address: str, *command: str) -> None:
    if (_DATA / "__transaction_state-0").exists() and not (_DATA / ".kafka_cleanshutdown").exists():
        _fence_killed_broker(address, command)
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
