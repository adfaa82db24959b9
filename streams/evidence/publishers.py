"""Which publishers are trusted, by the host of their pages."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import AnyHttpUrl

from streams.core.evidence import FactCheck

_LINES = Path(__file__).with_name("trusted_publishers.txt").read_text("utf-8").splitlines()

TRUSTED_PUBLISHERS: tuple[str, ...] = tuple(line for line in _LINES if line and not line.startswith("#"))


def is_trusted(check: FactCheck, domains: Iterable[str]) -> bool:
    return not check.from_open_source or is_on(host_of(check.url), domains)


def host_of(url: str | None) -> str | None:
    """The host that a browser would open, in lower-case ASCII. None, if this is no http(s) URL."""
    try:
        # Pydantic follows the browsers' standard, in which a backslash ends the host. `urlsplit` does not.
        host = AnyHttpUrl(url or "").host
    except ValueError:
        return None
    return host and host.removesuffix(".")


def is_on(host: str | None, domains: Iterable[str]) -> bool:
    """Whether a host from `host_of` is one of the domains, or a subdomain of one."""
    names = (name.lower() if name.isascii() else host_of(f"https://{name}") for name in domains)
    return bool(host) and f".{host}".endswith(tuple(f".{name}" for name in names if name))
