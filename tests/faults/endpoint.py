"""A chat endpoint that plays the language model, and misbehaves when told to."""

import json
import time
import zlib

from tests.faults.posts import SLOW
from tests.faults.stand_ins import StandIn

TIMEOUT_SECONDS = 8
# The calls of a verdict then take longer than a worker's poll interval.
_SLOW_CALL_SECONDS = 4.5


class Endpoint(StandIn):
    """Its `trouble` may also be "a web page" or "nonsense". A request without a post meets none."""

    silent_seconds = TIMEOUT_SECONDS + 1

    def __init__(self):
        super().__init__()
        self.garbled = []
        """The questions to which a sound completion gave a senseless answer."""

    def trouble_for(self, body):
        return None if json.loads(body)["messages"][1]["content"] == "{}" else self.trouble

    def answer(self, _, body):
        request = json.loads(body)
        content = request["messages"][1]["content"]
        asked = content if isinstance(content, str) else content[-1]["text"]
        if self.trouble == "a web page":
            return 200, b"<html>Down for maintenance</html>"
        if self.trouble == "nonsense":
            self.garbled.append(asked)
            return _completion("As a language model, {{{")
        time.sleep(_SLOW_CALL_SECONDS if SLOW in asked else 0)
        step = request["response_format"]["json_schema"]["name"]
        return _completion(json.dumps(_reply(step, json.loads(asked)) if asked != "{}" else {}))


def _completion(content):
    return 200, json.dumps({"choices": [{"message": {"content": content}, "finish_reason": "stop"}]}).encode()


def _reply(step, data):
    luck = zlib.crc32(data.get("claim", "").encode())
    verdict = {"verdict": ["refuted", "refuted", "supported", "unverified"][luck % 4], "explanation": "So."}
    match step:
        case "WrittenClaim":
            return {"image_context": "", "claim": data.get("post", data.get("words_in_image", ""))}
        case "Stances":
            return {"stances": ["does_not_assert"] * len(data["reviewed_claims"])}
        case "Questions":
            return {"questions": [{"question": "What cures the flu?", "about_image": False}]}
        case "Round":
            answer = {"question": 1, "quote": data["passages"][0]["text"], "answer": "Not that.", "merit": 5}
            return {"answers": [answer], "enough": True, "next_questions": []}
        case "Veracity":
            return {"reasoning": "It says so.", "conflicting": False} | verdict
        case "Verification":
            return {"checks": []} | verdict
