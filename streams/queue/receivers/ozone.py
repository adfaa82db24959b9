"""Bluesky's Ozone, through `tools.ozone.moderation.emitEvent`. We report; only its moderators act."""

import base64
import json
import re

import aiohttp
from pydantic import BaseModel, Field, ValidationError

from streams.core.failures import BadRecord
from streams.core.fields import digest
from streams.queue.items import REMOVAL_REASONS, QueueItem, Removal
from streams.queue.receivers.client import ReceiverClient, Response

_RECORD = re.compile(r"at://did:[^/]+/[^/]+/[^/]+")
_COMMENT_CHARACTERS = 2000


class _Error(BaseModel):
    error: str = Field(pattern=r"^[A-Za-z]{1,64}$")


class Ozone:
    name = "ozone"

    def __init__(self, session: aiohttp.ClientSession, url: str, did: str, password: str) -> None:
        endpoint = f"{url.rstrip('/')}/xrpc/tools.ozone.moderation.emitEvent"
        self._client, self._did = ReceiverClient(self.name, session, endpoint), did
        self._headers = {"authorization": f"Basic {base64.b64encode(f'admin:{password}'.encode()).decode()}"}

    async def send(self, entry: QueueItem | Removal) -> bool:
        if not (_RECORD.fullmatch(entry.post_id) and entry.revision):
            if isinstance(entry, Removal):
                return False  # It cannot have been reported.
            raise BadRecord(
                "rejected", "Ozone needs an at:// URI as the post's id, and its cid as `revision`"
            )
        body = {
            "event": _report(entry) if isinstance(entry, QueueItem) else _comment(entry),
            "subject": {"$type": "com.atproto.repo.strongRef", "uri": entry.post_id, "cid": entry.revision},
            "createdBy": self._did,
            "modTool": {"name": "factstream"},
            "externalId": _report_id(entry) if isinstance(entry, QueueItem) else entry.change_id,
        }
        response = await self._client.post(json.dumps(body), self._headers)
        if not response.is_success and (error := _error_name(response)) != "DuplicateExternalId":
            raise BadRecord("rejected", f"Ozone answered {response.status} {error}".strip())
        return True


def _report_id(item: QueueItem) -> str:
    """Any report reopens a closed case. So it names the content and its label, and not our event."""
    reopened = item.reopened_at and item.reopened_at.timestamp()
    return digest(item.post_id, item.content_hash, item.label, repr([item.returns, reopened]))


def _report(item: QueueItem) -> dict[str, str]:
    urls = [source.url for source in item.sources] + [match.url for match in item.matches]
    undone = "An earlier decision on it was taken back. " if item.reopened_at else ""
    said = f"factstream: {item.label}. {undone}{item.explanation}"[: _COMMENT_CHARACTERS * 3 // 4]
    return {
        "$type": "tools.ozone.moderation.defs#modEventReport",
        "reportType": "com.atproto.moderation.defs#reasonMisleading",
        "comment": "\n".join([said, *dict.fromkeys(filter(None, urls))])[:_COMMENT_CHARACTERS],
    }


def _comment(removal: Removal) -> dict[str, str]:
    """Not an acknowledgement, which would also close other people's reports of the post."""
    subject = "its claim" if removal.claim_id else "it"
    how = f" that {subject} is {removal.decision}" if removal.decision else ""
    return {
        "$type": "tools.ozone.moderation.defs#modEventComment",
        "comment": f"factstream took this post out of its queue: {REMOVAL_REASONS[removal.reason]}{how}.",
    }


def _error_name(response: Response) -> str:
    try:
        return _Error.model_validate_json(response.content).error
    except ValidationError:
        return ""
