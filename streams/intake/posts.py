"""Reads posts from files and from records."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from streams.core.failures import BadRecord
from streams.core.post import AccountDeletion, Limits, Post, Skipped, read_id
from streams.intake import jetstream, mastodon
from streams.intake.format import NATIVE, InputFormat, is_private, join_pieces, read_deletion
from streams.intake.rows import Row, parse_json, read_records, validate

FORMATS = {format.name: format for format in (NATIVE, jetstream.JETSTREAM, mastodon.MASTODON)}

# Also in a record that is damaged or of another format, and in JSON that is held in a string.
_NOT_PUBLIC = re.compile(rb'visibility\\*+"\s*+:\s*+(?!null|\\*"public\\*")', re.IGNORECASE)
# What databases and data frames write for no date.
_NO_DATE = re.compile(r"0000-00-00.*|NaT|NaN|null|none|n/?a|\\N|-?", re.IGNORECASE)


def parse_post(record: bytes, limits: Limits, format: InputFormat = NATIVE) -> Post | Skipped | BadRecord:
    post = _read(Post, parse_json(record, limits), limits, format)
    if isinstance(post, BadRecord) and _NOT_PUBLIC.search(record):
        post.is_private = True
    return post


def parse_tombstone(key: bytes | None) -> Post | BadRecord:
    """A record without a value deletes the post that its key names."""
    if not key:
        return BadRecord("invalid", "the record has neither a value nor a key")
    return validate(Post, {"id": key, "op": "delete"})


def read_posts[AnyPost: Post](
    path: Path, model: type[AnyPost], limits: Limits, format: InputFormat = NATIVE
) -> Iterator[AnyPost | BadRecord]:
    return (each for each in parse_file(path, model, limits, format) if not isinstance(each, Skipped))


def parse_file[AnyPost: Post](
    path: Path, model: type[AnyPost], limits: Limits, format: InputFormat
) -> Iterator[AnyPost | Skipped | BadRecord]:
    """What each record of a file holds. One that cannot be read is named by its line."""
    for place, record in read_records(path, limits, format.id_column):
        post = _read(model, record, limits, format)
        yield BadRecord(post.cause, f"{place}: {post}") if isinstance(post, BadRecord) else post


def _read[AnyPost: Post](
    model: type[AnyPost], record: Row | BadRecord, limits: Limits, format: InputFormat
) -> AnyPost | Skipped | BadRecord:
    row = record if isinstance(record, BadRecord) else format.fields(record)
    post = _to_post(model, row, limits, format) if isinstance(row, dict) else row
    if not isinstance(post, BadRecord):
        return post
    likely = _likely_format(record) if isinstance(record, dict) and format.name in FORMATS else None
    if likely not in (None, format.name):
        hint = f"it looks like the {likely} format: give --format {likely}, or for a worker set `format`"
        post = BadRecord(post.cause, f"{post}; {hint}")
    if isinstance(row, dict):
        post.post_id, post.author = read_id(row.get("id")), read_id(row.get("author"))
    post.is_private = is_private(row) if isinstance(row, dict) else format.private_unless_said
    return post


def _to_post[AnyPost: Post](
    model: type[AnyPost], row: Row, limits: Limits, format: InputFormat
) -> AnyPost | AccountDeletion | BadRecord:
    if isinstance(id := row.get("id"), float) and id.is_integer() and abs(id) <= 2**53:
        row = row | {"id": int(id)}
    if (op := str(row.get("op")).strip().lower()) == "delete_account":
        return read_deletion(row.get("author"))
    if op == "delete":
        # A delete is valid whatever its other fields hold.
        return _bare(model, row, "op")
    if isinstance(images := row.get("images"), str):
        row = row | {"images": split_cell(images)}
    if isinstance(pieces := row.get("attached_text"), list):
        row = row | {"attached_text": join_pieces(pieces)}
    post = validate(model, row)
    if isinstance(post, BadRecord):
        post = validate(model, _without_placeholders(row))
    failure = post if isinstance(post, BadRecord) else _fault(post, limits, format)
    if failure and is_private(row):
        # It gets the label of any private post that is not read.
        return _bare(model, row, "visibility")
    return failure or post


def _without_placeholders(row: Row) -> Row:
    if isinstance(images := row.get("images") or [], list):
        row = row | {"images": [image for image in images if image]}
    if isinstance(date := row.get("created_at"), str) and _NO_DATE.fullmatch(date.strip()):
        row = row | {"created_at": None}
    return row


def _bare[AnyPost: Post](model: type[AnyPost], row: Row, key: str) -> AnyPost | BadRecord:
    return validate(model, {name: row[name] for name in ("id", "author", key) if name in row})


def _fault(post: Post, limits: Limits, format: InputFormat) -> BadRecord | None:
    if len(post.text) + len(post.attached_text) > limits.max_text_characters:
        return BadRecord("over_limit", f"the text is over max_text_characters ({limits.max_text_characters})")
    if len(post.images) > limits.max_images:
        return BadRecord("over_limit", f"the post has more images than max_images ({limits.max_images})")
    if not (post.text.strip() or post.attached_text.strip() or post.images or format.may_be_empty):
        return BadRecord("invalid", "a post needs some text or an image")
    return None


def _likely_format(record: Row) -> str | None:
    if jetstream.kind_of(record):
        return "jetstream"
    if mastodon.resembles(record):
        return "mastodon"
    return "native" if "id" in record and record.keys() & {"text", "attached_text", "images", "op"} else None


def split_cell(cell: str) -> object:
    """A cell holds a JSON array, or items separated by `|` or line breaks."""
    with suppress(ValueError, RecursionError):
        if isinstance(items := json.loads(cell), list | None):
            return items
    return [item.strip() for item in re.split(r"[|\n]", cell) if item.strip()]
