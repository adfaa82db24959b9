"""Settings of how Kafka and Triton are reached."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, SecretStr, model_validator

from streams.core.fields import Frozen


def _without_line_end(secret: SecretStr) -> SecretStr:
    """A Kubernetes secret made from a file, or with `echo`, ends in one."""
    return SecretStr(secret.get_secret_value().rstrip("\r\n"))


def _is_a_file(name: object) -> object:
    """The message leaves the name out, because it may be a key that was pasted in place of its path."""
    try:
        path = Path(str(name)).expanduser().absolute()
        path.open("rb").close()
    except (OSError, RuntimeError, ValueError) as error:
        cause = getattr(error, "strerror", "not a path")
        raise ValueError(f"give the path of a PEM file that can be read ({cause})") from None
    return path


Password = Annotated[SecretStr, AfterValidator(_without_line_end)]
PemFile = Annotated[Path, BeforeValidator(_is_a_file)]
Mechanism = Annotated[
    Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"], BeforeValidator(lambda name: str(name).upper())
]


class ConnectionSettings(Frozen):
    model_config = ConfigDict(hide_input_in_errors=True)

    kafka_user: str | None = None
    kafka_password: Password | None = None
    kafka_sasl_mechanism: Mechanism | None = None

    kafka_tls: bool | None = None
    kafka_ca_file: PemFile | None = None
    kafka_certificate_file: PemFile | None = None
    kafka_key_file: PemFile | None = None
    kafka_key_password: Password | None = None

    triton_tls: bool | None = None
    triton_ca_file: PemFile | None = None
    triton_certificate_file: PemFile | None = None
    triton_key_file: PemFile | None = None

    @property
    def kafka_uses_tls(self) -> bool:
        """A login turns it on, so that no password travels in the clear by oversight."""
        implied = bool(self.kafka_user or self.kafka_ca_file or self.kafka_certificate_file)
        return implied if self.kafka_tls is None else self.kafka_tls

    @property
    def triton_uses_tls(self) -> bool:
        return bool(self.triton_tls or self.triton_ca_file or self.triton_certificate_file)

    @model_validator(mode="after")
    def _connections_are_whole(self) -> Self:
        login = [self.kafka_user, self.kafka_password, self.kafka_sasl_mechanism]
        if any(login) and not all(login):
            raise ValueError("set all of kafka_user, kafka_password and kafka_sasl_mechanism, or none")
        for server, tls, ca, certificate, key in [
            ("kafka", self.kafka_tls, self.kafka_ca_file, self.kafka_certificate_file, self.kafka_key_file),
            (
                "triton",
                self.triton_tls,
                self.triton_ca_file,
                self.triton_certificate_file,
                self.triton_key_file,
            ),
        ]:
            if bool(certificate) != bool(key):
                raise ValueError(f"set both {server}_certificate_file and {server}_key_file, or neither")
            if tls is False and (ca or certificate):
                raise ValueError(f"{server}_tls is false, but a CA or a certificate is set for it")
        return self
