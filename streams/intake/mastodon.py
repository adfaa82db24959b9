"""Mastodon's statuses, bare or in the events of its streaming API."""

from streams.core.failures import BadRecord
from streams.core.post import Skipped
from streams.core.text import has_words, html_to_text
from streams.intake.rows import Row, as_row, load_json
from streams.intake.shape import Shape, answers, dig, listed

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
    if event not in ("update", "status.update"):
        return Skipped("other")
    status = load_json(payload) if isinstance(payload, str) else payload
    return status if isinstance(status, BadRecord) else _status(status, record)


def _status(status: object, record: Row) -> Row | BadRecord:
    if not _is_status(status):
        return BadRecord("invalid", "the record is neither a Mastodon status nor a streaming event")
    # A boost keeps its own id, so that its copy, which may be stale, never stands for the original.
    shown = dig(status, "reblog") or status
    is_public = dig(status, "visibility") in _PUBLIC and dig(shown, "visibility") in _PUBLIC
    is_edit = dig(status, "edited_at") or record.get("event") == "status.update"
    return as_row(
        answers(record)
        | {
            "id": dig(status, "id"),
            "op": "update" if is_edit else "create",
            "visibility": "public" if is_public else "private",
            "text": _text(shown),
            "images": _images(shown),
            "created_at": dig(status, "created_at"),
            "lang": dig(shown, "language"),
        }
    )


def _text(status: object) -> str:
    """The author's own words. What a status quotes is left out, as it is often quoted to be disputed."""
    hidden = "quote-inline" if dig(status, "quote") else None
    body = html_to_text(str(dig(status, "content") or ""), hidden)
    headline = None if has_words(body) else dig(status, "card", "title")
    choices = [dig(option, "title") for option in listed(dig(status, "poll", "options"))]
    return "\n\n".join(str(part) for part in (dig(status, "spoiler_text"), headline, body, *choices) if part)


def _images(status: object) -> list[object]:
    """The attached pictures and the stills of videos, or else the picture of the link card."""
    attached = [
        (dig(media, "type") == "image" and (dig(media, "url") or dig(media, "remote_url")))
        or dig(media, "preview_url")
        for media in listed(dig(status, "media_attachments"))
    ]
    return list(filter(None, attached or [dig(status, "card", "image")]))


MASTODON = Shape("mastodon", _fields, may_be_empty=True)
