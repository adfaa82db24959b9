"""Builds the readers of posts."""

import functools
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from streams.core.failures import BadRecord, Notice, Report
from streams.core.post import AccountDeletion, Post, SkipKind, Skipped
from streams.core.read_ahead import ReadAhead
from streams.intake.format import InputFormat
from streams.intake.mapping import mapped_format
from streams.intake.posts import FORMATS, parse_file
from streams.settings import Settings

if TYPE_CHECKING:
    from streams.kafka.records import PostReader

# The posts that wait to be sent are at most about 500, or fewer if they are large.
_READ_AHEAD_BYTES = 4_000_000
_RECORD_BYTES = 8000


def chosen_format(settings: Settings, format: str | None = None) -> InputFormat:
    """`--format` overrides the `format` and `mapping` settings."""
    if settings.mapping and not format:
        return mapped_format(settings.mapping)
    return FORMATS[format or settings.format]


def post_reader(settings: Settings) -> PostReader:
    from streams.kafka.records import read_post  # Commands that read a file need no Kafka client.

    return functools.partial(read_post, limits=settings, format=chosen_format(settings))


def read_post_file[AnyPost: Post](
    path: Path, model: type[AnyPost], settings: Settings, format: str | None, report: Report
) -> Iterator[AnyPost]:
    """The posts of a file. It names each bad record, and at the end counts those that are not posts."""
    for record in _counting_skipped(parse_file(path, model, settings, chosen_format(settings, format))):
        if isinstance(record, model):
            yield record
        else:
            report(record)


async def records_to_send(
    path: Path, settings: Settings, format: str | None, report: Report
) -> AsyncIterator[Post | AccountDeletion]:
    """As `read_post_file`, with deletions of accounts and image files. A quiet pipe blocks no other task."""
    from streams.intake.images import ImageLoader

    parsed = parse_file(path, Post, settings, chosen_format(settings, format))
    records = _counting_skipped(parsed, keep_deletions=True)
    async with ImageLoader(settings, path.parent) as images:
        async for record in ReadAhead(records, _size, _READ_AHEAD_BYTES):
            if isinstance(record, Post):
                yield await images.embed_files(record) if record.images else record
            elif isinstance(record, AccountDeletion):
                yield record
            else:
                report(record)


def _counting_skipped[AnyPost: Post](
    records: Iterable[AnyPost | Skipped | BadRecord], *, keep_deletions: bool = False
) -> Iterator[AnyPost | Skipped | BadRecord | Notice]:
    skipped = Counter[SkipKind]()
    for record in records:
        if isinstance(record, Skipped) and not (keep_deletions and isinstance(record, AccountDeletion)):
            skipped[record.kind] += 1
        else:
            yield record
    if counts := ", ".join(f"{kind} {count}" for kind, count in skipped.most_common()):
        yield Notice(f"skipped, as not posts: {counts}")


def _size(record: object) -> int:
    parts = (record.text, record.attached_text, *record.images) if isinstance(record, Post) else ()
    return _RECORD_BYTES + sum(map(len, parts))
