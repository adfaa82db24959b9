"""Builds the readers of posts."""

import functools
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from streams.core.failures import Notice, Report, skip_bad
from streams.core.post import AccountDeletion, SkipKind, Skipped
from streams.intake.format import InputFormat
from streams.intake.mapping import mapped_format
from streams.intake.posts import FORMATS, AnyPost, read_posts
from streams.settings import Settings

if TYPE_CHECKING:
    from streams.kafka.records import PostReader


def chosen_format(settings: Settings, format: str | None = None) -> InputFormat:
    """`--format` overrides the `format` and `mapping` settings."""
    if settings.mapping and not format:
        return mapped_format(settings.mapping)
    return FORMATS[format or settings.format]


def post_reader(settings: Settings) -> "PostReader":
    from streams.kafka.records import read_post  # Commands that read a file need no Kafka client.

    return functools.partial(read_post, limits=settings, format=chosen_format(settings))


def read_post_file(
    path: Path,
    model: type[AnyPost],
    settings: Settings,
    format: str | None,
    report: Report,
    deleted_accounts: list[str] | None = None,
) -> Iterator[AnyPost]:
    """The posts of a file. It names each bad record, and at the end counts those that are not posts."""
    skipped = Counter[SkipKind]()

    def on_skip(record: Skipped) -> None:
        if isinstance(record, AccountDeletion) and deleted_accounts is not None:
            deleted_accounts.append(record.author)
        else:
            skipped[record.kind] += 1

    yield from skip_bad(read_posts(path, model, settings, chosen_format(settings, format), on_skip), report)
    if counts := ", ".join(f"{kind} {count}" for kind, count in skipped.most_common()):
        report(Notice(f"skipped, as not posts: {counts}"))
