"""Builds each worker's processor: its reader, its stage and its canary."""

import base64
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import Any

from streams.app.kafka import open_cluster
from streams.core.events import Escalation, LabelEvent
from streams.core.post import Content, IncomingPost, Post
from streams.intake.decoding import probe_jpeg
from streams.kafka.loop.processor import Processor
from streams.kafka.records import read_escalation
from streams.settings import Settings


@asynccontextmanager
async def open_processor(settings: Settings, name: str) -> AsyncIterator[Processor[Any]]:
    topics = open_cluster(settings).topics
    if name == "screen":
        from streams.app.posts import post_reader
        from streams.app.screen import open_screen

        read, size, window = post_reader(settings), settings.screen_batch_size, settings.screen_window
        async with open_screen(settings) as screen:
            yield Processor(name, topics, read, screen, size, window, _canary_post)
    elif name == "verify":
        async with _open_verify_processor(settings) as processor:
            yield processor
    elif name == "queue":
        from streams.app.queue import queue_processor

        yield queue_processor(settings)
    else:
        from streams.app.queue import open_deliver_processor

        async with open_deliver_processor(settings) as processor:
            yield processor


@asynccontextmanager
async def _open_verify_processor(settings: Settings) -> AsyncIterator[Processor[Escalation]]:
    from streams.app.audit import open_originals, own_fact_checks
    from streams.app.database import open_database
    from streams.app.evidence import following_changes, open_evidence
    from streams.app.verifier import open_verify
    from streams.audit.decided_claims import DecisionApplier
    from streams.stages.without_erased import WithoutErased

    database, store = open_database(settings), open_evidence(settings)
    async with (
        following_changes(store),
        open_verify(settings, store) as verify,
        open_originals(settings, use_previews=True) as originals,
    ):
        own = own_fact_checks(settings, database, store, originals.images)
        applier = DecisionApplier(database, store, own, originals, timedelta(hours=settings.look_back_hours))
        yield Processor(
            "verify",
            open_cluster(settings).topics,
            read_escalation,
            WithoutErased(verify, database),
            batch_size=1,
            window=settings.verify_window,
            make_canary=_canary_escalation,
            single_task=applier.run,
        )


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
