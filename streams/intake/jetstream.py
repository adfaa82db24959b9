"""Bluesky's Jetstream, in both of its versions."""

import functools
import re
from contextlib import suppress
from datetime import timedelta
from typing import Any, NamedTuple
from urllib.parse import quote

from pydantic import TypeAdapter, ValidationError

from streams.core.failures import BadRecord
from streams.core.fields import Timestamp
from streams.core.post import AccountDeletion, SkipKind, Skipped
from streams.intake.format import InputFormat, as_list, ground_truth, join_pieces, nested, read_deletion
from streams.intake.rows import Row, as_row
from streams.text.normalize import has_words

POSTS = "app.bsky.feed.post"
# A record's key is usually a TID: microseconds since 1970, and ten more bits, in base 32.
_TID_DIGITS = "234567abcdefghijklmnopqrstuvwxyz"
_TID = re.compile(f"[{_TID_DIGITS}]{{13}}")
_DATES = TypeAdapter(list[Timestamp])
_SKIPPED: dict[str, SkipKind] = {
    "app.bsky.feed.like": "like",
    "app.bsky.feed.repost": "repost",
    "app.bsky.actor.profile": "account",
    "identity": "account",
    "account": "account",
    "sync": "account",
}


def kind_of(message: Row) -> str | None:
    """`commit`, `account` and so on. None, if this is no Jetstream message."""
    lexicon, _, kind = str(nested(message.get("payload", message), "$type")).partition("#")
    if lexicon.startswith("network.bsky.jetstream."):
        return kind
    return str(message["kind"]) if "kind" in message and "did" in message else None


class Commit(NamedTuple):
    """A change to one post."""

    did: str
    rkey: str
    fields: object
    received: object

    @property
    def post_id(self) -> str:
        return f"at://{self.did}/{POSTS}/{self.rkey}"


def read_commit(message: Row) -> Commit | AccountDeletion | Skipped | BadRecord:
    if not (kind := kind_of(message)):
        return BadRecord("invalid", "the record is not a Jetstream message")
    # Version 2 has the commit's fields flat in a payload.
    event = message.get("payload", message)
    account = nested(event, "account") or event
    if kind == "account" and nested(account, "status") == "deleted" and not nested(account, "active"):
        return read_deletion(nested(event, "did"))
    if kind != "commit":
        return Skipped(_SKIPPED.get(kind, "other"))
    commit = nested(event, "commit") or event
    did, collection, rkey = nested(event, "did"), nested(commit, "collection"), nested(commit, "rkey")
    if not all(part and isinstance(part, str) for part in (did, collection, rkey)):
        return BadRecord("invalid", "the commit needs a did, a collection and an rkey")
    if collection != POSTS:
        return Skipped(_SKIPPED.get(collection, "other"))
    return Commit(did, rkey, commit, nested(event, "time") or nested(event, "time_us"))


def _fields(message: Row) -> Row | Skipped | BadRecord:
    if not isinstance(commit := read_commit(message), Commit):
        return commit
    did, rkey = commit.did, commit.rkey
    record, operation = nested(commit.fields, "record"), nested(commit.fields, "operation")
    if operation != "delete" and not isinstance(record, dict):
        return BadRecord("invalid", "the commit has no record")
    media = nested(record, "embed", "media") if nested(record, "embed", "record") else nested(record, "embed")
    text, title = _with_full_links(record), nested(media, "external", "title")
    # The card's title stands for the words of a post that has none.
    in_text, attached = (title, None) if title and not has_words(text) else (None, title)
    descriptions = [nested(shown, "alt") for shown in (media, *_pictures(media))]
    return as_row(
        ground_truth(message)
        | {
            "id": commit.post_id,
            "author": did,
            "url": f"https://bsky.app/profile/{_in_path(did)}/post/{_in_path(rkey)}",
            "op": operation,
            "revision": nested(commit.fields, "cid"),
            "text": f"{in_text}\n\n{text}".strip() if in_text else text,
            "attached_text": join_pieces([*descriptions, attached]),
            "images": _images(did, media),
            "created_at": _created_at(commit.received, rkey, record),
            "lang": next(iter(as_list(nested(record, "langs"))), None),
        }
    )


def _created_at(received: object, rkey: str, record: object) -> object:
    """When Jetstream received the post, unless both its key and its record say that it is older by a day.

    After a resync, an account's history comes again as new posts, and nothing else marks it. It is not
    skipped, because the client chooses both dates, and could so keep any post from being checked.
    """
    if not _TID.fullmatch(rkey):
        return received
    microseconds = functools.reduce(lambda n, digit: n * 32 + _TID_DIGITS.index(digit), rkey, 0) >> 10
    with suppress(ValidationError):
        keyed, written, seen = _DATES.validate_python([microseconds, nested(record, "createdAt"), received])
        if max(keyed, written) < seen - timedelta(days=1):
            return max(keyed, written).isoformat()
    return received


def _with_full_links(record: object) -> str:
    """Clients shorten a link in the text, and keep it whole in a facet, whose offsets count UTF-8 bytes."""
    text = str(nested(record, "text") or "").encode(errors="surrogatepass")
    links = sorted(
        (start, end, uri)
        for facet in as_list(nested(record, "facets"))
        for feature in as_list(nested(facet, "features"))
        if isinstance(uri := nested(feature, "uri"), str)
        and isinstance(start := nested(facet, "index", "byteStart"), int)
        and isinstance(end := nested(facet, "index", "byteEnd"), int)
    )
    parts, done = [], 0
    for start, end, uri in links:
        whole, shown = uri.encode(errors="surrogatepass"), text[start:end].removesuffix(b"...")
        # Words that are linked stay words.
        if start >= done and shown.isascii() and b"." in shown and b" " not in shown and shown in whole:
            parts += [text[done:start], whole]
            done = end
    return b"".join([*parts, text[done:]]).decode(errors="surrogatepass")


def _images(did: str, media: object) -> list[str]:
    """The post's pictures, or that of its link card, or the still of its video."""
    author = _in_path(did)
    if video := _cid(nested(media, "video")):
        return [f"https://video.bsky.app/watch/{author}/{video}/thumbnail.jpg"]
    blobs = [*(nested(picture, "image") for picture in _pictures(media)), nested(media, "external", "thumb")]
    cids = filter(None, map(_cid, blobs))
    return [f"https://cdn.bsky.app/img/feed_fullsize/plain/{author}/{cid}@jpeg" for cid in cids]


def _pictures(media: object) -> list[object]:
    return as_list(nested(media, "images") or nested(media, "items"))


def _cid(blob: object) -> str:
    """The oldest blobs have a `cid` in place of a `ref`."""
    return _in_path(nested(blob, "ref", "$link") or nested(blob, "cid") or "")


def _in_path(part: Any) -> str:
    return quote(str(part), safe=":", errors="replace")


JETSTREAM = InputFormat("jetstream", _fields, may_be_empty=True)
