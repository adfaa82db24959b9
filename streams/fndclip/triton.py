"""FND-CLIP over Triton's gRPC protocol: the client, and the tensors that both ends agree on."""

import asyncio
import json
import uuid
from collections.abc import Sequence
from typing import Self

import grpc
import numpy as np
from tritonclient.grpc import MAX_GRPC_MESSAGE_SIZE
from tritonclient.grpc.aio import InferenceServerClient, InferInput
from tritonclient.utils import InferenceServerException

from streams.core.failures import BadRecord, Outage
from streams.core.post import Content
from streams.core.score import Score

MODEL = "fndclip"

_TIMEOUT_SECONDS = 300
# A probe goes ahead of the posts that wait, or a Triton that is only busy would be restarted.
_FIRST = 1
_CHANNEL = [
    # Any argument at all brings back gRPC's 4 MB limit.
    ("grpc.max_send_message_length", MAX_GRPC_MESSAGE_SIZE),
    ("grpc.max_receive_message_length", MAX_GRPC_MESSAGE_SIZE),
    # By default, gRPC waits up to two minutes to notice that the server is back.
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 2000),
    ("grpc.enable_http_proxy", 0),
    # A name with several addresses is several replicas, which share the posts.
    ("grpc.lb_policy_name", "round_robin"),
]
# gRPC's words for a failed handshake, and ours.
_TLS_CAUSES = {
    "CERTIFICATE_VERIFY_FAILED": "its certificate cannot be trusted; check triton_ca_file",
    "Hostname Verification": "its certificate is for another host; check triton_url",
    "WRONG_VERSION_NUMBER": "it does not speak TLS; check triton_url and triton_tls",
}


class TritonModel:
    def __init__(self, url: str, tls: grpc.ChannelCredentials | None = None) -> None:
        self._url = url
        self._client = InferenceServerClient(url, creds=tls, channel_args=_CHANNEL)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.close()

    async def __call__(self, contents: Sequence[Content]) -> list[Score | BadRecord]:
        """Each post is a request of its own. Triton joins them, and those of other workers, into batches."""
        return await asyncio.gather(*(self._score(content, _TIMEOUT_SECONDS) for content in contents))

    async def probe(self) -> Score:
        """A real inference, because Triton's health stays green when its Python backend is dead."""
        score = await self._score(Content(text=uuid.uuid4().hex[:8]), seconds=30, priority=_FIRST)
        if isinstance(score, BadRecord):
            raise Outage("Triton", str(score))
        return score

    async def _score(self, content: Content, seconds: float, priority: int = 0) -> Score | BadRecord:
        inputs = [_input("TEXT", [content.text.encode()]), _input("IMAGES", content.images or [b""])]
        try:
            response = await self._client.infer(MODEL, inputs, client_timeout=seconds, priority=priority)
        except InferenceServerException as error:
            # A post's own failure comes as an answer. Any error, even NOT_FOUND in a shutdown, is an outage.
            raise Outage("Triton", f"{self._url}: {_cause(error.message())}") from None
        answer = json.loads(response.as_numpy("SCORE").item())
        return BadRecord("model_failed", answer["failure"]) if "failure" in answer else Score(**answer)


def decode_request(text: bytes, images: Sequence[bytes]) -> Content:
    return Content(text=text.decode(errors="replace"), images=tuple(filter(None, images)))


def encode_response(score: Score | BadRecord) -> bytes:
    answer = score.model_dump_json() if isinstance(score, Score) else json.dumps({"failure": str(score)})
    return answer.encode()


def _cause(message: str) -> str:
    if "last error" in message and ("Socket closed" in message or "reset by peer" in message):
        return "it hung up; if that goes on, check triton_tls and triton_certificate_file"
    return next((cause for words, cause in _TLS_CAUSES.items() if words in message), message[:300])


def _input(name: str, values: Sequence[bytes]) -> InferInput:
    return InferInput(name, [1, len(values)], "BYTES").set_data_from_numpy(np.array([values], dtype=object))
