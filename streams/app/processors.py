"""Builds each worker's processor: its reader, its stage and its canary."""

import base64
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any

import structlog

from streams.app.kafka import open_cluster
from streams.core.concurrency import PriorityLimit, run_concurrently
from streams.core.events import Escalation, LabelEvent
from streams.core.post import Content, IncomingPost, Post
from streams.crash_notes import CrashNotes
from streams.intake.decoding import probe_jpeg
from streams.kafka.loop.processor import Processor
from streams.kafka.records import read_escalation
from streams.settings import Settings
from streams.stages.crashes import CrashIsolator

# Without a service to wait for, more checks at once would only share the judge, and delay a match.
_LOCAL_CHECKS_AT_ONCE = 2

log = structlog.get_logger()


@asynccontextmanager
async def open_processors(settings: Settings, name: str) -> AsyncIterator[list[Processor[Any]]]:
    """Those of a worker's process. Only a deliver worker may have several."""
    if name == "screen":
        async with open_screen_processor(settings) as screen:
            yield [_with_image_retries(settings, screen)]
    elif name == "verify":
        async with open_verify_processor(settings) as verify:
            yield [verify]
    elif name == "queue":
        from streams.app.queue import queue_processor

        yield [queue_processor(settings)]
    else:
        from streams.app.queue import open_deliver_processors

        async with open_deliver_processors(settings) as processors:
            yield processors


@asynccontextmanager
async def open_screen_processor(settings: Settings) -> AsyncIterator[Processor[IncomingPost]]:
    from streams.app.posts import post_reader
    from streams.app.screen import open_screen

    read, size, window = post_reader(settings), settings.screen_batch_size, settings.screen_window
    async with open_screen(settings) as screen:
        processor = Processor(
            "screen", open_cluster(settings).topics, read, screen, size, window, _canary_post
        )
        yield _isolating_crashes(settings, processor, lambda incoming: incoming.post.hash)


def _with_image_retries(settings: Settings, screen: Processor[IncomingPost]) -> Processor[IncomingPost]:
    from streams.app.database import open_database
    from streams.audit.image_retry import ImageRetry
    from streams.audit.retry_sender import RetrySender

    cluster, database = open_cluster(settings), open_database(settings)
    retry, group = ImageRetry(cluster, database, screen), cluster.topics.group_of("screen")
    return replace(
        screen,
        single_task=RetrySender(cluster, database, group, {"image_retry": retry.room}, retry.attempt).run,
    )


@asynccontextmanager
async def open_verify_processor(settings: Settings) -> AsyncIterator[Processor[Escalation]]:
    from streams.app.audit import open_originals, own_fact_checks
    from streams.app.database import open_database
    from streams.app.evidence import following_changes, open_evidence
    from streams.app.verifier import call_budget, open_verify, room_for_checks
    from streams.audit.check_retry import CheckRetry
    from streams.audit.decided_claims import DecisionApplier
    from streams.audit.retry_sender import RetrySender
    from streams.queue.withdrawals import Withdrawals
    from streams.stages.by_priority import ByPriority
    from streams.stages.without_withdrawn import WithoutWithdrawn

    cluster, database, store = open_cluster(settings), open_database(settings), open_evidence(settings)
    topics, limit = cluster.topics, PriorityLimit(1)
    max_wait, with_private = timedelta(hours=settings.max_wait_hours), settings.private_posts == "verify"

    def priority_of(escalation: Escalation) -> int:
        return topics.escalations_in_order.index(topics.escalations_for(escalation.event.reason))

    def on_assigned(partitions: int) -> None:
        most = max(partitions, 1) * settings.verify_window
        waits = settings.endpoint_url or settings.searxng_url or settings.google_vision_key
        limit.resize(most if waits else min(most, _LOCAL_CHECKS_AT_ONCE))

    async with (
        following_changes(store),
        open_verify(settings, store) as verify,
        open_originals(settings, use_previews=True) as originals,
        aclosing(Withdrawals(cluster, database, max_wait, private_too=not with_private)) as withdrawals,
    ):
        own = own_fact_checks(settings, database, store, originals.images)
        applier = DecisionApplier(database, store, own, originals, timedelta(hours=settings.look_back_hours))
        retry = CheckRetry(
            originals,
            database,
            store,
            partial(room_for_checks, settings, call_budget(settings)),
            with_private,
        )
        sender = RetrySender(
            cluster,
            database,
            topics.group_of("verify"),
            {"spreading": retry.room_for_examples, "recheck": retry.room_for_rechecks},
            retry.attempt,
        )

        async def single_task() -> None:
            await run_concurrently(applier.run(), sender.run())

        processor = Processor(
            "verify",
            topics,
            read_escalation,
            ByPriority(WithoutWithdrawn(verify, withdrawals.covers), limit, priority_of),
            batch_size=1,
            window=settings.verify_window,
            make_canary=_canary_escalation,
            single_task=single_task,
            on_assigned=on_assigned,
        )
        yield _isolating_crashes(settings, processor, lambda escalation: escalation.event.content_hash)


def _isolating_crashes[Input](
    settings: Settings, processor: Processor[Input], key_of: Callable[[Input], str]
) -> Processor[Input]:
    assert processor.make_canary
    try:
        notes = CrashNotes(settings.home / "crashes-1" / processor.name)
    except OSError as error:
        log.error("cannot keep notes, so a post that crashes this worker will not be found", cause=str(error))
        return processor
    return replace(processor, stage=CrashIsolator(processor.stage, notes, key_of, processor.make_canary))


def _canary_content(with_image: bool) -> Content:
    text = f"The town library opened {uuid.uuid4().int % 10**9} days after the bridge."
    return Content(text=text, images=(probe_jpeg(),) if with_image else ())


def _canary_post(suspect: IncomingPost) -> IncomingPost:
    content = _canary_content(bool(suspect.post.images))
    images = tuple(f"data:image/jpeg;base64,{base64.b64encode(image).decode()}" for image in content.images)
    return IncomingPost(Post(id="control", text=content.text, images=images))


def _canary_escalation(suspect: Escalation) -> Escalation:
    content = _canary_content(bool(suspect.content.images))
    event = LabelEvent(
        event_id="control", post_id="control", content_hash=content.hash, stage="screen", label="escalated"
    )
    return Escalation(event=event, content=content)
