"""A client's TLS context from PEM files. It always checks the server's certificate and host name."""

import ssl
from pathlib import Path

from pydantic import SecretStr

from streams.core.failures import Refusal


def tls_context(
    server: str,
    ca: Path | None,
    certificate: Path | None,
    key: Path | None,
    password: SecretStr | None = None,
) -> ssl.SSLContext:
    """`server` is the start of the settings' names. Without a CA, the system's are trusted."""
    try:
        context = ssl.create_default_context(cafile=ca)
    except OSError:
        raise Refusal(f"{server}_ca_file: {ca} holds no certificate in PEM form") from None
    if certificate:
        try:
            # With no password at all, OpenSSL would prompt for one.
            context.load_cert_chain(certificate, key, password.get_secret_value() if password else "")
        except OSError:
            raise Refusal(
                f"{server}_certificate_file and {server}_key_file are not a certificate and its key "
                "in PEM form, or the key is encrypted and its password is missing or wrong"
            ) from None
    return context
