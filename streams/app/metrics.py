"""Starts each counter at zero, or Prometheus would miss its first increase."""

import math
from functools import partial
from itertools import product
from typing import get_args

from prometheus_client import Counter

from streams import metrics
from streams.core.events import ScreenLabel
from streams.core.failures import Cause, Refusal
from streams.core.post import SkipKind
from streams.core.verdict import VerifyLabel
from streams.settings import Settings


def init_metrics(settings: Settings, worker: str) -> None:
    _from_zero(metrics.DEAD_LETTERS, [worker], get_args(Cause))
    _from_zero(metrics.RECORDS_EXPIRED, [worker])
    _from_zero(metrics.OUTAGES, ["Kafka"])
    own = {
        "screen": _screen,
        "verify": _verify,
        "queue": _queue,
        "trends": _trends,
        "deliver": _deliver,
        "follow": _follow,
    }
    own[worker](settings)


def _screen(settings: Settings) -> None:
    from streams.app.evidence import open_evidence

    _from_zero(metrics.LABELS, ["screen"], get_args(ScreenLabel))
    _from_zero(metrics.SKIPPED, get_args(SkipKind))
    _from_zero(metrics.OUTAGES, ["Triton", "the database", "the evidence", "a model"])
    # Read at each scrape, so that they are right while no posts come.
    store, passages = open_evidence(settings), metrics.EVIDENCE_PASSAGES

    def count(kind: str) -> float:
        try:
            return len(getattr(store.current(), kind) or ())
        except Refusal:  # The other metrics must still be served, because they show the outage.
            return math.nan

    for kind in ("documents", "fact_checks"):
        passages.labels(kind).set_function(partial(count, kind))
    metrics.EVIDENCE_CHANGED.set_function(store.versions.moved_at)


def _verify(settings: Settings) -> None:
    from streams.ragar.reasoner import LowRiskReason, UnverifiedReason

    _from_zero(metrics.LABELS, ["verify"], get_args(VerifyLabel))
    _from_zero(metrics.REASONS, ["unverified"], get_args(UnverifiedReason))
    _from_zero(metrics.REASONS, ["low_risk"], get_args(LowRiskReason))
    _from_zero(metrics.REASONER_CALLS, ["endpoint" if settings.endpoint_url else "local"])
    _from_zero(metrics.OUTAGES, ["the database", "the evidence", "a model"])
    _from_zero(metrics.REASONER_TOKENS, ["input", "output"])


def _queue(settings: Settings) -> None:
    _from_zero(metrics.DECISIONS, [*get_args(VerifyLabel), "claim"], ["fake", "real", "dismissed", "undo"])
    _from_zero(metrics.OUTAGES, ["the database"])
    _from_zero(metrics.VERDICTS_OVERTURNED, ["refuted", "supported"])


def _trends(settings: Settings) -> None:
    _from_zero(metrics.OUTAGES, ["the database"])
    _from_zero(metrics.TRENDS_RAISED, ["words", "picture"])


def _deliver(settings: Settings) -> None:
    _from_zero(metrics.DELIVERIES, settings.receivers, ["accepted", "rejected"])
    _from_zero(metrics.OUTAGES, settings.receivers)


def _follow(settings: Settings) -> None:
    _from_zero(metrics.OUTAGES, ["the firehose"])


def _from_zero(counter: Counter, *values_of_each_label: list[str] | tuple[str, ...]) -> None:
    for values in product(*values_of_each_label):
        counter.labels(*values)
