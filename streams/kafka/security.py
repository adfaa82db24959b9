"""How a connection to Kafka is encrypted, and who it logs in as."""

import ssl
from dataclasses import dataclass
from typing import Any

from pydantic import SecretStr


@dataclass(frozen=True)
class Login:
    mechanism: str
    user: str
    password: SecretStr


@dataclass(frozen=True)
class Security:
    tls: ssl.SSLContext | None = None
    login: Login | None = None

    def client_options(self) -> dict[str, Any]:
        """As aiokafka takes them."""
        transport = "SSL" if self.tls else "PLAINTEXT"
        if not self.login:
            return {"security_protocol": transport, "ssl_context": self.tls}
        return {
            "security_protocol": f"SASL_{transport}",
            "ssl_context": self.tls,
            "sasl_mechanism": self.login.mechanism,
            "sasl_plain_username": self.login.user,
            "sasl_plain_password": self.login.password.get_secret_value(),
        }
