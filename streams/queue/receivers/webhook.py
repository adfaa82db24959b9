"""A webhook, signed as the Standard Webhooks specification says."""

import json
from datetime import UTC, datetime
from http import HTTPStatus

import aiohttp
import standardwebhooks

from streams.core.failures import BadRecord, Outage
from streams.core.fields import digest
from streams.queue.items import QueueItem, Removal
from streams.queue.receivers.client import ReceiverClient


class Webhook:
    name = "webhook"

    def __init__(self, session: aiohttp.ClientSession, url: str, secret: str) -> None:
        self._client, self._signer = ReceiverClient(self.name, session, url), standardwebhooks.Webhook(secret)
        self._is_gone = False

    async def send(self, entry: QueueItem | Removal) -> bool:
        if self._is_gone:
            raise Outage(self.name, "it answered 410 Gone, so it is sent nothing until this worker restarts")
        data = entry.model_dump(mode="json")
        if isinstance(entry, QueueItem):
            body = json.dumps({"type": "queue.item.added", "timestamp": data["labeled_at"], "data": data})
        else:
            body = json.dumps({"type": "queue.item.removed", "timestamp": data["removed_at"], "data": data})
        id, now = f"msg_{digest(entry.post_id, entry.change_id)}", datetime.now(UTC)
        headers = {
            "webhook-id": id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(id, now, body),
        }
        response = await self._client.post(body, headers)
        if not response.is_success:
            self._is_gone |= response.status == HTTPStatus.GONE
            raise BadRecord("rejected", f"the webhook answered {response.status}")
        return True
