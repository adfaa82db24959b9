"""What the commands that read the past have in common."""

import functools
import gc

from streams.kafka.records import PostReader
from streams.settings import Settings


def collect_rarely() -> None:
    """Reading a topic makes millions of objects, and Python would search them for cycles over and over."""
    gc.freeze()
    gc.set_threshold(1_000_000)


def lazy_post_reader(settings: Settings) -> PostReader:
    """The screen's reader, whose libraries are imported only if there is a post to read."""

    @functools.cache
    def reader() -> PostReader:
        from streams.cli.wiring.screen import post_reader

        return post_reader(settings)

    return lambda record: reader()(record)
