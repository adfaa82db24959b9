"""Reads posts from files and from records."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from streams.core.failures import BadRecord
from streams.core.post import Limits, Post, SkipKind, Skipped, read_visibility
from streams.intake import jetstream, mastodon
from streams.intake.rows import Row, parse_json, read_records, validate
from streams.intake.shape import NATIVE, Shape

AnyPost = TypeVar("AnyPost", bound=Post)

FORMATS = {shape.name: shape for shape in (NATIVE, jetstream.JETSTREAM, mastodon.MASTODON)}


def parse_post(record: bytes, limits: Limits, shape: Shape = NATIVE) -> Post | Skipped | BadRecord:
    return _read(Post, parse_json(record, limits), limits, shape)


def parse_tombstone(key: bytes | None) -> Post | BadRecord:
    """A record without a value deletes the post that its key names."""
    if not key:
        return BadRecord("invalid", "the record has neither a value nor a key")
    return validate(Post, {"id": key, "op": "delete"})


def read_posts(
    path: Path,
    model: type[AnyPost],
    limits: Limits,
    shape: Shape = NATIVE,
    skipped: Counter[SkipKind] | None = None,
) -> Iterator[AnyPost | BadRecord]:
    """The posts of a file. One that cannot be read is named by its line. `skipped` counts other records."""
    for place, record in read_records(path, limits, shape.id_column):
        post = _read(model, record, limits, shape)
        if isinstance(post, BadRecord):
            yield BadRecord(post.cause, f"{place}: {post}")
        elif not isinstance(post, Skipped):
            yield post
        elif skipped is not None:
            skipped[post.kind] += 1


def in_batches(posts: Iterable[AnyPost], size: int) -> Iterator[list[AnyPost]]:
    remaining = iter(posts)
    while batch := list(itertools.islice(remaining, size)):
        yield batch


def _read(
    model: type[AnyPost], record: Row | BadRecord, limits: Limits, shape: Shape
) -> AnyPost | Skipped | BadRecord:
    if isinstance(record, BadRecord):
        return record
    row = shape.fields(record)
    post = _to_post(model, row, limits, shape) if isinstance(row, dict) else row
    is_built_in = shape.name in FORMATS
    if (
        isinstance(post, BadRecord)
        and is_built_in
        and (likely := _likely_format(record)) not in (None, shape.name)
    ):
        hint = f"it looks like the {likely} format: give --format {likely}, or for a worker set `format`"
        return BadRecord(post.cause, f"{post}; {hint}")
    return post


def _to_post(model: type[AnyPost], row: Row, limits: Limits, shape: Shape) -> AnyPost | BadRecord:
    if "op" in row and str(row["op"]).strip().lower() == "delete":
        # Nothing else about a post may stand in the way of its deletion.
        return _bare(model, row, "op")
    if isinstance(images := row.get("images"), str):
        row = row | {"images": _split_images(images)}
    post = validate(model, row)
    failure = post if isinstance(post, BadRecord) else _fault(post, limits, shape)
    if failure and read_visibility(row.get("visibility", "public")) == "private":
        # As a dead letter, a private post would be copied to another topic.
        return _bare(model, row, "visibility")
    return failure or post


def _bare(model: type[AnyPost], row: Row, key: str) -> AnyPost | BadRecord:
    return validate(model, {name: row[name] for name in ("id", key) if name in row})


def _fault(post: Post, limits: Limits, shape: Shape) -> BadRecord | None:
    if len(post.text) > limits.max_text_characters:
        return BadRecord("over_limit", f"the text is over max_text_characters ({limits.max_text_characters})")
    if len(post.images) > limits.max_images:
        return BadRecord("over_limit", f"the post has more images than max_images ({limits.max_images})")
    if not (post.text.strip() or post.images or shape.may_be_empty):
        return BadRecord("invalid", "a post needs some text or an image")
    return None


def _likely_format(record: Row) -> str | None:
    if jetstream.kind_of(record):
        return "jetstream"
    if mastodon.resembles(record):
        return "mastodon"
    return "native" if "id" in record and record.keys() & {"text", "images", "op"} else None


def _split_images(cell: str) -> object:
    """A cell holds a JSON array, or images separated by `|` or line breaks."""
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        return [image.strip() for image in re.split(r"[|\n]", cell) if image.strip()]
