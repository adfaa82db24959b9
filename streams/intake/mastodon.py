"""Mastodon's statuses, bare or in the events of its streaming API."""

from streams.core.failures import BadRecord
from streams.core.post import Skipped
from streams.intake.format import InputFormat, as_list, ground_truth, join_pieces, nested
from streams.intake.rows import Row, as_row, load_json
from streams.text.html import post_to_text
from streams.text.normalize import has_words

STATUS_EVENTS = ("update", "status.update")
_PUBLIC = ("public", "unlisted")


def resembles(record: Row) -> bool:
    is_event = "event" in record and ("payload" in record or "stream" in record)
    return is_event or (_is_status(record) and ("account" in record or "media_attachments" in record))


def _is_status(record: object) -> bool:
    return isinstance(record, dict) and "id" in record and ("content" in record or "reblog" in record)


def _fields(record: Row) -> Row | Skipped | BadRecord:
    if "event" not in record or _is_status(record):
        return _status(record, record)
    # A WebSocket calls it `payload`, and server-sent events `data`. Both hold their JSON as a string.
    event, payload = record["event"], record.get("payload", record.get("data"))
    if event == "delete":
        return {"id": payload, "op": "delete"}
    if event not in STATUS_EVENTS:
        return Skipped("other")
    status = load_json(payload) if isinstance(payload, str) else payload
    return status if isinstance(status, BadRecord) else _status(status, record)


def _status(status: object, record: Row) -> Row | BadRecord:
    if not _is_status(status):
        return BadRecord("invalid", "the record is neither a Mastodon status nor a streaming event")
    # A boost keeps its own id, so that its copy, which may be stale, never stands for the original.
    shown = nested(status, "reblog") or status
    is_public = nested(status, "visibility") in _PUBLIC and nested(shown, "visibility") in _PUBLIC
    is_edit = nested(status, "edited_at") or record.get("event") == "status.update"
    body, title = _body(shown), nested(shown, "card", "title")
    # The card's title stands for the words of a post that has none.
    in_text, attached = (None, title) if has_words(body) else (title, None)
    descriptions = [nested(media, "description") for media in as_list(nested(shown, "media_attachments"))]
    return as_row(
        ground_truth(record)
        | {
            "id": nested(status, "id"),
            "author": nested(status, "account", "id"),
            "url": nested(shown, "url"),
            "op": "update" if is_edit else "create",
            "visibility": "public" if is_public else "private",
            "text": _text(shown, in_text, body),
            "attached_text": join_pieces([*descriptions, attached]),
            "images": _images(shown),
            "created_at": nested(status, "created_at"),
            "lang": nested(shown, "language"),
        }
    )


def _body(status: object) -> str:
    """The author's own words. What a status quotes is left out, as it is often quoted to be disputed."""
    hidden = "quote-inline" if nested(status, "quote") else None
    return post_to_text(str(nested(status, "content") or ""), hidden)


def _text(status: object, headline: object, body: str) -> str:
    choices = [nested(option, "title") for option in as_list(nested(status, "poll", "options"))]
    return "\n\n".join(
        str(part) for part in (nested(status, "spoiler_text"), headline, body, *choices) if part
    )


def _images(status: object) -> list[object]:
    """The attached pictures and the stills of videos, or else the picture of the link card."""
    attached = [
        (nested(media, "type") == "image" and (nested(media, "url") or nested(media, "remote_url")))
        or nested(media, "preview_url")
        for media in as_list(nested(status, "media_attachments"))
    ]
    return list(filter(None, attached or [nested(status, "card", "image")]))


MASTODON = InputFormat("mastodon", _fields, may_be_empty=True)
