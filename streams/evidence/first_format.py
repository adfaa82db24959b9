"""Reads format 1, which has another encoder's vectors, and does not say where a ClaimReview came from."""

import re
from pathlib import Path

import structlog

from streams.cache import built_once
from streams.core.evidence import FactCheck
from streams.evidence.corpus import Corpus
from streams.evidence.fact_checks import FactCheckIndex, write_fact_checks
from streams.evidence.manifest import FORMAT

_REVIEW_ID = re.compile(r"review-[0-9a-f]{16}")


def with_source(check: FactCheck) -> FactCheck:
    return check.model_copy(update={"from_open_source": bool(_REVIEW_ID.fullmatch(check.id))})


def upgraded_fact_checks(version: Path) -> Path:
    """They go to the cache, because workers may have the home read-only, or share it with older ones."""

    def read(folder: Path) -> list[FactCheck]:
        return list(Corpus(folder / "fact-checks", FactCheck).records())

    def upgrade(folder: Path) -> None:
        checks = list(map(with_source, read(version)))
        structlog.get_logger().info("upgrading the evidence index, once", fact_checks=len(checks))
        write_fact_checks(folder / "fact-checks", checks, {}, lambda vectors, total: vectors)

    def check(folder: Path) -> None:
        if len(FactCheckIndex(folder / "fact-checks", ())) != len(read(folder)):
            raise ValueError("its records are cut short")

    return built_once(f"evidence/upgraded-{FORMAT}-{version.name}", upgrade, check) / "fact-checks"
