"""Builds each worker's processor: its reader, its stage and its canary."""

import base64
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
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
        from streams.app.verifier import open_verify

        async with open_verify(settings) as verify:
            yield Processor(
                name, topics, read_escalation, verify, 1, settings.verify_window, _canary_escalation
            )
    else:
        from streams.app.queue import open_deliver_processor

        async with open_deliver_processor(settings) as processor:
            yield processor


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
