"""Finds out why a connection to Kafka failed, which aiokafka does not say.

It takes a clear answer from a broker to make a `Refusal`. Anything that a restart could cause is an `Outage`.
"""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from aiokafka.conn import AIOKafkaConnection, collect_hosts, create_conn
from aiokafka.errors import (
    IllegalSaslStateError,
    KafkaError,
    SaslAuthenticationFailed,
    UnsupportedSaslMechanismError,
)
from aiokafka.protocol.admin import SaslHandShakeRequest
from aiokafka.protocol.metadata import MetadataRequest

from streams.core.failures import Outage, Refusal
from streams.kafka.security import Security

Broker = tuple[str, int]

_STEP_MS = 2000
_FAILURES = (OSError, KafkaError)
_TLS_ALERT = b"\x15\x03"


async def diagnose(servers: str, security: Security) -> Refusal | Outage:
    addresses = [(host, port) for host, port, _ in collect_hosts(servers, randomize=False)]
    findings = await _probe_all(addresses, security)
    advertised = sorted({broker for found in findings if isinstance(found, list) for broker in found})
    if advertised:
        addresses, findings = advertised, await _probe_all(advertised, security)
    if refusal := next((found for found in findings if isinstance(found, Refusal)), None):
        return refusal
    away = ", ".join(
        f"{host}:{port}" + (" (unknown host)" if isinstance(found, socket.gaierror) else "")
        for (host, port), found in zip(addresses, findings, strict=True)
        if not isinstance(found, list)
    )
    if not away:
        return Outage("Kafka", f"a connection to {servers} was lost")
    if advertised:
        return Outage("Kafka", f"no connection to {away}, which is in the cluster's advertised.listeners")
    return Outage("Kafka", f"no connection to {away}; `factstream up` runs one here")


async def _probe_all(addresses: list[Broker], security: Security) -> list[list[Broker] | Exception]:
    return await asyncio.gather(*(_probe(address, security) for address in addresses))


async def _probe(address: Broker, security: Security) -> list[Broker] | Exception:
    """The brokers that this one names, or why it names none."""
    try:
        async with _connection(address, security) as connection:
            return [(host, port) for _, host, port, _ in (await connection.send(MetadataRequest([]))).brokers]
    except _FAILURES as error:
        cause = await _mismatch(error.__cause__ or error, address, security)
        return Refusal(f"Kafka at {address[0]}:{address[1]} {cause}") if cause else error


async def _mismatch(error: BaseException, address: Broker, security: Security) -> str | None:
    """How the broker and our settings disagree, if they do."""
    match error:
        case ssl.SSLCertVerificationError():
            return (
                f"has a certificate that cannot be trusted ({error.verify_message.rstrip('.')}); "
                "check kafka_ca_file, and the host's name in kafka_servers"
            )
        case ssl.SSLError() if "ALERT" in str(error) and ("CERTIFICATE" in str(error) or "_CA" in str(error)):
            return f"wants a client certificate that it trusts ({error.reason}); check kafka_certificate_file"
        case asyncio.IncompleteReadError() if (error.expected or 0).to_bytes(4).startswith(_TLS_ALERT):
            return "speaks TLS; set kafka_tls to true"
        case SaslAuthenticationFailed():
            return "turned down the login; check kafka_user, kafka_password and kafka_sasl_mechanism"
        case IllegalSaslStateError():
            return "takes no login on this port; check kafka_servers, or unset kafka_user"
        case UnsupportedSaslMechanismError():
            return f"does not take this kafka_sasl_mechanism; it takes {await _mechanisms(address, security)}"
        case TimeoutError() | ConnectionRefusedError() | socket.gaierror():
            return None
    # It closed the connection silently. These two probes carry no password.
    if not security.login and (mechanisms := await _mechanisms(address, security)):
        return f"wants a login; set kafka_user, kafka_password, and kafka_sasl_mechanism ({mechanisms})"
    if security.tls:
        with suppress(*_FAILURES):
            async with _connection(address, Security()):
                return (
                    "does not speak TLS; use its TLS port, or set kafka_tls to false to send all in the clear"
                )
    return None


async def _mechanisms(address: Broker, security: Security) -> str:
    with suppress(*_FAILURES):
        async with _connection(address, Security(security.tls)) as connection:
            return " or ".join(sorted((await connection.send(SaslHandShakeRequest(""))).enabled_mechanisms))
    return ""


@asynccontextmanager
async def _connection(address: Broker, security: Security) -> AsyncIterator[AIOKafkaConnection]:
    connection = await create_conn(*address, request_timeout_ms=_STEP_MS, **security.client_options())
    try:
        yield connection
    finally:
        connection.close()
