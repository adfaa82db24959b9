"""Reading posts, as the settings and `--format` describe it."""

import functools
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from streams.cli.output import Problems, say
from streams.core.post import SkipKind
from streams.intake.mapping import mapped
from streams.intake.posts import FORMATS, AnyPost, read_posts
from streams.intake.shape import Shape
from streams.settings import Settings

if TYPE_CHECKING:
    from streams.kafka.records import PostReader


def chosen_shape(settings: Settings, format: str | None = None) -> Shape:
    """`--format` stands in for both the `format` and the `mapping` setting."""
    return mapped(settings.mapping) if settings.mapping and not format else FORMATS[format or settings.format]


def post_reader(settings: Settings) -> "PostReader":
    """Reads the records of the posts topic."""
    from streams.kafka.records import read_post  # Commands that read a file need no Kafka client.

    return functools.partial(read_post, limits=settings, shape=chosen_shape(settings))


def posts_in(
    path: Path, model: type[AnyPost], settings: Settings, format: str | None, problems: Problems
) -> Iterator[AnyPost]:
    """The posts of a file. It names each bad record, and at the end counts those that are not posts."""
    skipped = Counter[SkipKind]()
    yield from problems.sift(read_posts(path, model, settings, chosen_shape(settings, format), skipped))
    if skipped:
        say("skipped, as not posts: " + ", ".join(f"{kind} {count}" for kind, count in skipped.most_common()))
