"""What each worker runs, as the settings describe it."""

import base64
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from streams.cli.wiring.kafka import open_cluster
from streams.core.events import Escalation, LabelEvent
from streams.core.post import Arrival, Content, Post
from streams.intake.pictures import plain_jpeg
from streams.kafka.records import read_escalation
from streams.kafka.route import Route
from streams.settings import Settings


@asynccontextmanager
async def open_route(settings: Settings, name: str) -> AsyncIterator[Route[Any]]:
    topics = open_cluster(settings).topics
    if name == "screen":
        from streams.cli.wiring.posts import post_reader
        from streams.cli.wiring.screen import open_screen

        read, size, window = post_reader(settings), settings.screen_batch_size, settings.screen_window
        async with open_screen(settings) as screen:
            yield Route(name, topics, read, screen, size, window, _harmless_post)
    elif name == "verify":
        from streams.cli.wiring.verifier import open_verify

        async with open_verify(settings) as verify:
            yield Route(
                name, topics, read_escalation, verify, 1, settings.verify_window, _harmless_escalation
            )
    else:
        from streams.cli.wiring.queue import open_deliver_route

        async with open_deliver_route(settings) as route:
            yield route


def _harmless(with_image: bool) -> Content:
    text = f"The town library opened {uuid.uuid4().int % 10**9} days after the bridge."
    return Content(text=text, images=(plain_jpeg(),) if with_image else ())


def _harmless_post(suspect: Arrival) -> Arrival:
    content = _harmless(bool(suspect.post.images))
    images = tuple(f"data:image/jpeg;base64,{base64.b64encode(image).decode()}" for image in content.images)
    return Arrival(Post(id="control", text=content.text, images=images))


def _harmless_escalation(suspect: Escalation) -> Escalation:
    content = _harmless(bool(suspect.content.images))
    event = LabelEvent(
        event_id="control", post_id="control", content_hash=content.hash, stage="screen", label="escalated"
    )
    return Escalation(event=event, content=content)
