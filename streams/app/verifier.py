"""Builds the verifier."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import httpx
from tqdm import tqdm

from streams.app.database import open_database
from streams.app.evidence import match_heads, open_evidence, open_web
from streams.core.events import Escalation, LabelEvent
from streams.core.failures import Refusal
from streams.core.fields import digest
from streams.core.post import LabelledPost, Post
from streams.core.verdict import StrategyName
from streams.evidence.matching.stance import ENGLISH, MULTILINGUAL
from streams.evidence.store import EvidenceStore
from streams.hub import exact_name, fingerprint
from streams.int8.text_model import JUDGE, build
from streams.intake.images import ImageLoader
from streams.metrics import REASONER_CALLS
from streams.ragar.budget import Budget
from streams.ragar.endpoint.chat import Chat
from streams.ragar.endpoint.reasoner import EndpointReasoner
from streams.ragar.local.reasoner import LocalReasoner
from streams.ragar.local.relevance import Relevance
from streams.ragar.local.rules import Thresholds
from streams.ragar.verdict_cache import VerdictCache
from streams.ragar.verifier import Verifier
from streams.settings import Settings
from streams.stages.pipeline import label_events
from streams.stages.stage import Stage
from streams.stages.verify import Verify
from streams.stages.verify_unscreened import escalate_all
from streams.vision.caption import download_captioner

_ENDPOINT_CALLS_PER_HOUR = 1000


def prepare(settings: Settings) -> None:
    if settings.captions:
        download_captioner(settings.captioner)
    if not settings.endpoint_url:
        for model in (settings.judge, ENGLISH.model, MULTILINGUAL.model):
            build(JUDGE, model)


def active_captioner(settings: Settings) -> str | None:
    return exact_name(settings.captioner) if settings.captions else None


@asynccontextmanager
async def open_verify(
    settings: Settings, store: EvidenceStore | None = None
) -> AsyncIterator[Stage[Escalation]]:
    budget = call_budget(settings)
    async with open_web(settings) as web, open_chat(settings, budget) as chat:
        reasoner = (
            EndpointReasoner(chat, settings.endpoint_images) if chat else _local_reasoner(settings, budget)
        )
        captioner = active_captioner(settings)
        matching = [settings.match_threshold, settings.ratings, settings.trusted_publishers]
        setup = digest(
            repr([*matching, match_heads(settings).version, captioner and fingerprint(captioner), web.setup])
        )
        name = f"{reasoner.name}.{setup[:6]}"
        verifier = Verifier(reasoner, budget, settings.strategy, web, captioner, settings.ratings, name)
        cache = VerdictCache(verifier, open_database(settings), settings.reuse_hours * 3600)
        store = store or open_evidence(settings)
        verify = Verify(verifier, cache, store, timedelta(hours=settings.max_wait_hours))
        if not settings.student:
            yield verify
            return
        from streams.mmidr.serving import RationaleWriter
        from streams.mmidr.student import load_student
        from streams.stages.with_rationales import WithRationales

        student = await asyncio.to_thread(
            load_student, settings.student.expanduser(), settings.writer_threads
        )
        writer = RationaleWriter(student, store, web, settings.captions)
        yield WithRationales(verify, writer, settings.student_seconds)


async def check_in_process(
    settings: Settings, posts: Iterable[Post], folder: Path
) -> AsyncIterator[LabelEvent]:
    """Gives one event for each post. `folder` holds the file of posts."""
    async with ImageLoader(settings, folder) as images, open_verify(settings) as verify:
        async for event in label_events(
            escalate_all(posts, images, settings.private_posts == "verify"), verify
        ):
            assert isinstance(event, LabelEvent), "the verify stage refuses no record"
            yield event


class VerifierRun(NamedTuple):
    events: list[LabelEvent]
    calls: float
    seconds: float


async def run_verifier(settings: Settings, posts: Sequence[Post], folder: Path) -> VerifierRun:
    """Checks each post afresh, one at a time."""
    afresh = settings.model_copy(update={"reuse_hours": 0})
    shown = tqdm(posts, "verifying", leave=False, disable=None)
    calls, start = _calls(), time.monotonic()
    events = [event async for event in check_in_process(afresh, shown, folder)]
    return VerifierRun(events, _calls() - calls, time.monotonic() - start)


def score_verifier(
    settings: Settings, posts: Sequence[LabelledPost], folder: Path, strategy: StrategyName | None = None
) -> dict[str, object]:
    """Scores the verifier on the public posts that have a `verdict`."""
    from streams.ragar.scores import score_verdicts

    settings = settings.model_copy(update={"strategy": strategy or settings.strategy})
    known = [(p, p.verdict) for p in posts if p.verdict and p.visibility == "public" and p.op != "delete"]
    if not known:
        raise Refusal("no public post has a verdict")
    measured = asyncio.run(run_verifier(settings, [post for post, _ in known], folder))
    return {"strategy": settings.strategy} | score_verdicts([truth for _, truth in known], *measured)


def _calls() -> float:
    samples = (sample for metric in REASONER_CALLS.collect() for sample in metric.samples)
    return sum(sample.value for sample in samples if sample.name.endswith("_total"))


@asynccontextmanager
async def open_chat(settings: Settings, budget: Budget) -> AsyncIterator[Chat | None]:
    """None if no endpoint is configured."""
    if not settings.endpoint_url:
        yield None
        return
    url = settings.endpoint_url.get_secret_value().rstrip("/").removesuffix("/chat/completions")
    key = settings.endpoint_key
    headers = {"Authorization": f"Bearer {key.get_secret_value()}"} if key else {}
    options = {"model": settings.endpoint_model} | settings.endpoint_options
    timeout = httpx.Timeout(None, connect=10)  # `Chat` limits the whole call.
    async with httpx.AsyncClient(base_url=url, headers=headers, timeout=timeout) as client:
        yield Chat(client, options, settings.endpoint_timeout_seconds, budget)


def _local_reasoner(settings: Settings, budget: Budget) -> LocalReasoner:
    thresholds = Thresholds(settings.support_odds, settings.refute_odds)
    models = map(fingerprint, [settings.judge, settings.embedder, settings.reranker])
    return LocalReasoner(
        name=f"{exact_name(settings.judge)}@{digest(*models, repr(thresholds))[:8]}",
        judge=settings.judge,
        judge_threads=settings.judge_threads,
        relevance=Relevance(settings.embedder, settings.reranker),
        thresholds=thresholds,
        heads=match_heads(settings),
        budget=budget,
    )


def call_budget(settings: Settings) -> Budget:
    default = _ENDPOINT_CALLS_PER_HOUR if settings.endpoint_url else None
    cap = default if settings.max_calls_per_hour is None else settings.max_calls_per_hour
    return Budget(open_database(settings), cap, settings.matched_share)


async def room_for_checks(settings: Settings, budget: Budget) -> float:
    return await budget.room_for_checks(
        (EndpointReasoner if settings.endpoint_url else LocalReasoner).most_calls
    )
