"""What the screen's benchmarks share: a running screen, and posts to time it on."""

import base64
import os
import tempfile
import uuid
from collections.abc import AsyncIterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from streams.app.kafka import open_cluster
from streams.core.events import LabelEvent
from streams.core.post import Content, Post
from streams.kafka.sending import Sender
from streams.settings import load_settings
from tests.stack import local_settings, started


@contextmanager
def running_screen() -> Iterator[list[psutil.Process]]:
    """Kafka, Triton and a screen worker, in a new home. It gives the worker's process and Triton's."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= local_settings(Path(folder, "home"))
        with started(Path(folder, "up.log"), "up", "--services-only") as up:
            up.wait_for("is ready")
            with started(Path(folder, "screen.log"), "worker", "screen") as worker:
                worker.wait_for("working")
                (triton,) = up.descendants("tritonserver")
                yield [psutil.Process(worker.process.pid), triton, *triton.children(recursive=True)]


def as_post(content: Content) -> Post:
    images = tuple(f"data:;base64,{base64.b64encode(image).decode()}" for image in content.images)
    return Post(id=uuid.uuid4().hex, text=content.text, images=images)


async def through_kafka(contents: list[Content]) -> list[LabelEvent]:
    """Returns when the last post's label is committed and read back."""

    async def posts() -> AsyncIterable[Post]:
        for content in contents:
            yield as_post(content)

    failures, events = [], []
    sender = Sender(open_cluster(load_settings()), failures.append, wait=True)
    await sender.start()
    await sender.send(posts())
    assert not failures
    async for event in sender.follow():
        assert isinstance(event, LabelEvent)
        events.append(event)
        if len(events) == len(contents):
            break
    return events
