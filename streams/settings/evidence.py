"""Settings of the evidence."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    HttpUrl,
    SecretStr,
    ValidationError,
)

from streams.core.fields import AnyCase, Frozen
from streams.evidence.publishers import TRUSTED_PUBLISHERS
from streams.vision.scripts import Script


def _check_url(url: SecretStr) -> SecretStr:
    try:
        return SecretStr(str(HttpUrl(url.get_secret_value())))
    except ValidationError:
        raise ValueError("write it as an http(s) URL") from None


def _domain(text: str) -> str:
    if not re.fullmatch(r"[\w-]+(\.[\w-]+)*", text):
        raise ValueError("give only the domain, such as example.org")
    return text.lower()


def _not_top_level(domain: str) -> str:
    if "." not in domain:
        raise ValueError(f"this would trust every site under .{domain}; give a domain, such as example.org")
    return domain


def _fits_a_header(secret: SecretStr) -> SecretStr:
    key = secret.get_secret_value().strip()
    if not (key.isascii() and key.isprintable()):
        raise ValueError("a key is one line of ASCII; look for a stray character")
    return SecretStr(key)


def _from_anywhere(model: str) -> str:
    """The index records its embedder, and workers may run in another folder."""
    return str(Path(model).resolve()) if Path(model).is_dir() else model


# An address may hold a password or a token.
SecretUrl = Annotated[SecretStr, AfterValidator(_check_url)]
SecretKey = Annotated[SecretStr, AfterValidator(_fits_a_header)]
Domain = Annotated[str, AfterValidator(_domain)]
# TOML reads a bare `false` as a boolean.
RatingMeaning = Annotated[Literal["true", "false"], BeforeValidator(lambda meaning: str(meaning).lower())]


class EvidenceSettings(Frozen):
    embedder: Annotated[str, AfterValidator(_from_anywhere)] = "sentence-transformers/all-MiniLM-L6-v2"
    reranker: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    match_threshold: float = Field(0.5, ge=0, le=1)
    match_heads: Path | None = Field(None, description="A folder that `evidence fit` wrote.")
    ocr_scripts: tuple[Annotated[Script, AnyCase], ...] = Field(
        (), description="Further scripts to read in images."
    )
    ratings: dict[str, RatingMeaning] = Field({}, description="Further ratings, and what each means.")
    trusted_publishers: tuple[Annotated[Domain, AfterValidator(_not_top_level)], ...] = Field(
        default_factory=lambda: TRUSTED_PUBLISHERS,
        description="Whose ratings from an open source may decide. By default, established fact-checkers.",
    )

    claimreview_feeds: tuple[SecretUrl, ...] = ()
    google_fact_check_key: SecretKey | None = None
    google_fact_check_publishers: tuple[Domain, ...] = ()
    google_fact_check_queries: tuple[str, ...] = ()
    google_fact_check_max_age_days: int | None = Field(None, gt=0)
    google_fact_check_url: HttpUrl = HttpUrl("https://factchecktools.googleapis.com/v1alpha1/claims:search")

    searxng_url: SecretUrl | None = None
    google_vision_key: SecretKey | None = None
    google_vision_url: HttpUrl = HttpUrl("https://vision.googleapis.com/v1/images:annotate")
    trusted_domains: tuple[Domain, ...] = ()
    search_timeout_seconds: float = Field(20, gt=0)
