"""Kafka and Triton as a company runs them: TLS, logins, and nothing allowed without an ACL."""

import asyncio
import json
import os
import re
import subprocess
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import trustme
from aiokafka.admin import NewTopic
from aiokafka.protocol.admin import CreateAclsRequest, DeleteAclsRequest
from cryptography.hazmat.primitives import serialization as pem

from streams.app.health import kafka_health, triton_health
from streams.app.kafka import open_cluster
from streams.kafka.admin.acls import Acl
from streams.local.kafka import Quorum, kafka_service
from streams.local.stack import running
from streams.local.triton import triton_service
from streams.settings import Settings
from tests.stack import COMMAND, free_ports

WORKERS = ["screen", "verify", "queue", "trends", "deliver"]
MARK = "s3cr3t"
PASSWORD = f"{MARK}-pass"
PLAIN_USERS = ["verify", "commands", "retry", "follow", "tenant", "newcomer"]
SCRAM_USERS = {"screen": "SCRAM-SHA-512", "queue": "SCRAM-SHA-256", "trends": "SCRAM-SHA-512"}
LISTENERS = ["PLAINTEXT", "SSL", "SASL_SSL", "SASL_PLAINTEXT"]
MISADVERTISED = "ELSEWHERE"
_CODES = {"DescribeConfigs": 10, "topic": 2, "group": 3, "transactional-id": 5, "literal": 3, "prefixed": 4}
_CODES |= {"Read": 3, "Write": 4, "Describe": 8, "allow": 3}


@dataclass(frozen=True)
class SecuredServers:
    folder: Path
    ports: dict[str, int]

    def at(self, listener, host="127.0.0.1"):
        return f"{host}:{self.ports[listener]}"

    def anonymous(self):
        """The superuser."""
        return {"kafka_servers": self.at("PLAINTEXT")}

    def login(self, user):
        return {
            "kafka_servers": self.at("SASL_SSL"),
            "kafka_ca_file": self.folder / "ca.pem",
            "kafka_user": user,
            "kafka_password": PASSWORD,
            "kafka_sasl_mechanism": SCRAM_USERS.get(user, "PLAIN"),
        }

    def certificate(self):
        """The user `deliver`, whose key is encrypted."""
        return {
            "kafka_servers": self.at("SSL"),
            "kafka_ca_file": self.folder / "ca.pem",
            "kafka_certificate_file": self.folder / "client.pem",
            "kafka_key_file": self.folder / "client-locked.key",
            "kafka_key_password": PASSWORD,
        }

    def triton(self):
        return {
            "triton_url": self.at("triton"),
            "triton_ca_file": self.folder / "ca.pem",
            "triton_certificate_file": self.folder / "client.pem",
            "triton_key_file": self.folder / "client.key",
        }

    async def grant(self, user, acls):
        await self._change(CreateAclsRequest, user, acls)

    async def revoke(self, user, acls):
        await self._change(DeleteAclsRequest, user, acls)

    async def _change(self, request, user, acls):
        async with cluster_of(self.anonymous()).admin() as admin:
            for resource, name, operation, pattern in acls:
                where = _CODES[resource], name, _CODES[pattern]
                await admin.ask(request(*where, f"User:{user}", "*", _CODES[operation], _CODES["allow"]))
            # The broker applies changes in order, so once it has a later topic, it has these.
            await admin.create_topics([NewTopic(later := uuid.uuid4().hex, 1, 1)])
            while (await admin.topic_states(later))[later].missing:  # noqa: ASYNC110
                await asyncio.sleep(0.01)


def cluster_of(settings, **more):
    return open_cluster(Settings(**settings | more))


def variables(settings):
    return {f"FACTSTREAM_{name.upper()}": str(value) for name, value in settings.items()}


def printed(command):
    """What a command that does not connect prints under the default settings."""
    clean = {name: value for name, value in os.environ.items() if not name.startswith("FACTSTREAM_")}
    output = subprocess.check_output([*COMMAND, command], env=clean | {"FACTSTREAM_CONFIG": os.devnull})
    return [json.loads(line) for line in output.splitlines()]


def documented_acls():
    page = (Path(__file__).parents[2] / "docs/connecting.md").read_text()
    rows = re.findall(r"^\| ([\w-]+) \| `(.+)` \| (\w+) \| (\w+) \| (.+) \|$", page, re.MULTILINE)
    return {Acl(*acl): roles.split(", ") for *acl, roles in rows}


@contextmanager
def secured_servers(folder):
    names = [*LISTENERS, MISADVERTISED, "CONTROLLER", "nowhere", "triton", "metrics"]
    secured = SecuredServers(folder, dict(zip(names, free_ports(len(names)), strict=True)))
    _write_certificates(folder)
    with mock.patch.dict(os.environ, FACTSTREAM_HOME=str(folder / "home")):
        subprocess.run([*COMMAND, "prepare", "screen"], check=True)
        with running([_triton(secured), _kafka(secured)]):
            yield secured


def _write_certificates(folder):
    authority, stranger = trustme.CA(), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    stranger.cert_pem.write_to_path(folder / "stranger-ca.pem")
    for name, issued in {
        "server": authority.issue_cert("127.0.0.1"),
        "client": authority.issue_cert("client", common_name="deliver"),
        "stranger": stranger.issue_cert("client", common_name="deliver"),
    }.items():
        issued.cert_chain_pems[0].write_to_path(folder / f"{name}.pem")
        key = pem.load_pem_private_key(issued.private_key_pem.bytes(), None)
        locks = {"": pem.NoEncryption(), "-locked": pem.BestAvailableEncryption(PASSWORD.encode())}
        for suffix, lock in locks.items():
            written = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, lock)
            (folder / f"{name}{suffix}.key").write_bytes(written)
    (folder / "keystore.pem").write_text(
        "".join((folder / f"server.{e}").read_text() for e in ("key", "pem"))
    )


def _kafka(secured):
    listeners = ",".join(f"{name}://{secured.at(name)}" for name in [*LISTENERS, MISADVERTISED, "CONTROLLER"])
    modules = "org.apache.kafka.common.security"
    users = " ".join(f'user_{user}="{PASSWORD}"' for user in PLAIN_USERS)
    plain, scram = (
        f"{modules}.plain.PlainLoginModule required {users};",
        f"{modules}.scram.ScramLoginModule required;",
    )
    properties = {
        "listeners": listeners,
        "advertised.listeners": listeners.replace(secured.at(MISADVERTISED), secured.at("nowhere")),
        "listener.security.protocol.map": ",".join(
            ["CONTROLLER:PLAINTEXT", f"{MISADVERTISED}:PLAINTEXT", *(f"{n}:{n}" for n in LISTENERS)]
        ),
        "num.network.threads": 1,
        "auto.create.topics.enable": "true",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": "../keystore.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": "../ca.pem",
        "ssl.client.auth": "required",
        "ssl.principal.mapping.rules": "RULE:.*CN=([^,]*).*/$1/",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": plain,
        "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": scram,
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": scram,
        "listener.name.sasl_plaintext.sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_plaintext.plain.sasl.jaas.config": plain,
    }
    return kafka_service(
        secured.folder / "kafka",
        secured.ports["PLAINTEXT"],
        secured.folder / "kafka.log",
        lambda: asyncio.run(kafka_health(Settings(**secured.anonymous()))).ok,
        quorum=Quorum({1: secured.ports["CONTROLLER"]}),
        overrides=properties,
        format_options=[
            f"--add-scram={m}=[name={user},password={PASSWORD}]" for user, m in SCRAM_USERS.items()
        ],
    )


def _triton(secured):
    def failure():
        health = asyncio.run(triton_health(Settings(**secured.triton())))
        return None if health.ok else health.detail

    options = {
        "grpc-use-ssl-mutual": "true",
        "grpc-server-cert": secured.folder / "server.pem",
        "grpc-server-key": secured.folder / "server.key",
        "grpc-root-cert": secured.folder / "ca.pem",
    }
    ports = secured.ports["triton"], secured.ports["metrics"]
    return triton_service(*ports, secured.folder / "triton.log", failure, options)
