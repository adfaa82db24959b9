"""Apache Kafka on this machine: in KRaft mode, on loopback."""

import base64
import shutil
import subprocess
import sys
import uuid
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import structlog
from rich.console import Console
from tqdm import tqdm

from streams.cache import built_once
from streams.core.failures import Refusal
from streams.local import lone_broker
from streams.local.java import find_java
from streams.local.process import LOOPBACK, Service, claim_port

VERSION = "4.4.0"
_ARTIFACTS = f"org.apache.kafka:kafka_2.13:{VERSION}+org.slf4j:slf4j-simple:1.7.36"
# The quick compiler alone starts sooner and leaves the cores to the models.
_JAVA_OPTIONS = ["-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Djava.net.preferIPv4Stack=true"]

log = structlog.get_logger()


def _new_cluster_id() -> str:
    # The first byte keeps it from starting with a dash, which would read as an option.
    return base64.urlsafe_b64encode(b"\0" + uuid.uuid4().bytes[1:]).decode().rstrip("=")


@dataclass(frozen=True)
class Quorum:
    """What the nodes of one cluster share."""

    controller_ports: Mapping[int, int]
    """By node id."""
    cluster_id: str = field(default_factory=_new_cluster_id)

    def address(self, node: int) -> str:
        return f"{LOOPBACK}:{self.controller_ports[node]}"


def kafka_command() -> list[str | Path]:
    """Java with Kafka's classes, fetching either if need be."""
    jars = built_once(f"kafka-{VERSION}", _fetch, _check_jars)
    return [find_java(), *_JAVA_OPTIONS, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", jars / "*"]


def kafka_service(
    folder: Path,
    port: int,
    log_file: Path,
    is_ready: Callable[[], bool],
    *,
    node: int = 1,
    quorum: Quorum | None = None,
    overrides: Mapping[str, object] | None = None,
    format_options: Sequence[str] = (),
) -> Service:
    """A broker whose data lives in `folder`, which is formatted the first time. By default it is alone."""
    quorum = quorum or Quorum({node: claim_port(0, "Kafka", "kafka_servers")})
    listeners = f"PLAINTEXT://{LOOPBACK}:{port},CONTROLLER://{quorum.address(node)}"
    properties = {
        "node.id": node,
        "process.roles": "broker,controller",
        "listeners": listeners,
        "advertised.listeners": listeners,
        "controller.listener.names": "CONTROLLER",
        "controller.quorum.voters": ",".join(f"{n}@{quorum.address(n)}" for n in quorum.controller_ports),
        "log.dirs": "data",
        "auto.create.topics.enable": "false",
        "group.initial.rebalance.delay.ms": 0,
        # A broker that restarts after SIGKILL has been seen to serve only the offsets of its first read.
        "offsets.load.buffer.size": 64 * 2**20,
        "offsets.topic.num.partitions": 1,
        "offsets.topic.replication.factor": 1,
        "transaction.state.log.num.partitions": 1,
        "transaction.state.log.replication.factor": 1,
        "transaction.state.log.min.isr": 1,
        **(overrides or {}),
    }
    folder.mkdir(parents=True, exist_ok=True)
    configuration = folder / "server.properties"
    configuration.write_text("".join(f"{name}={value}\n" for name, value in properties.items()), "ascii")
    java = kafka_command()
    if not (folder / "data/meta.properties").exists():
        options = ["-t", quorum.cluster_id, "-c", configuration.name, *format_options]
        command = [*java, "kafka.tools.StorageTool", "format", *options]
        formatted = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if formatted.returncode:
            raise Refusal(f"could not format Kafka's folder {folder}: {formatted.stdout}{formatted.stderr}")
    command = [*java, "kafka.Kafka", configuration.name]
    if len(quorum.controller_ports) == 1:
        command = [sys.executable, "-m", lone_broker.__name__, quorum.address(node), *command]
    return Service("Kafka", command, is_ready, log_file, folder=folder)


def _check_jars(folder: Path) -> None:
    for jar in {*folder.glob("*.jar"), folder / f"kafka_2.13-{VERSION}.jar"}:
        zipfile.ZipFile(jar).close()


def _fetch(folder: Path) -> None:
    import jgo

    log.info(f"fetching Apache Kafka {VERSION} from Maven Central")
    try:
        with Console(stderr=True).status("finding its jars"):
            artifacts = jgo.resolve(_ARTIFACTS)
        for artifact in tqdm(artifacts, desc="Kafka", unit="jar", leave=False, disable=None):
            shutil.copy(artifact.resolve(), folder)
    except (OSError, RuntimeError) as error:
        raise Refusal(f"could not fetch Kafka: {error}") from error
