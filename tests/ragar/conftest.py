import json
from datetime import UTC, datetime

import pytest
from werkzeug import Response

from streams.app.evidence import open_evidence
from streams.app.verifier import open_verify
from streams.core.events import Escalation, LabelEvent
from streams.core.post import Content
from streams.settings import load_settings
from tests.ragar.town import EVIDENCE


@pytest.fixture
def configure(monkeypatch):
    def set_variables(**values):
        for name, value in values.items():
            monkeypatch.setenv(f"FACTSTREAM_{name.upper()}", str(value))

    set_variables(captions=False)
    return set_variables


@pytest.fixture
def evidence_store(configure):
    """The town's evidence, in this test's home."""
    evidence_store = open_evidence(load_settings())
    evidence_store.update(add=EVIDENCE)
    return evidence_store


@pytest.fixture
def escalation():
    def make(text, *images, screened_at=None, created_at=None, attached_text="", **screened):
        content = Content(text=text, attached_text=attached_text, images=images)
        event = LabelEvent(
            event_id=content.hash,
            post_id=text[:40] or "image",
            content_hash=content.hash,
            stage="screen",
            label="escalated",
            labeled_at=screened_at or datetime.now(UTC),
            **screened,
        )
        return Escalation(event=event, content=content, created_at=created_at)

    return make


@pytest.fixture
def verify(escalation):
    """Starts a verify stage, as a new worker would, and gives its event for each text or escalation."""

    async def run(*posts):
        batch = [escalation(post) if isinstance(post, str) else post for post in posts]
        async with open_verify(load_settings()) as stage:
            return [event for (event,) in await stage(batch)]

    return run


class StandIn:
    """A chat endpoint, whose model quotes the first passage and refutes the claim unless told otherwise.

    `replies` overrides fields by the schema's name. `interrupt` may answer a request in the model's place.
    """

    def __init__(self):
        self.requests, self.replies = [], {}
        self.interrupt = lambda step, body: None

    def steps(self):
        """The name of each request's schema, or "Ready" for a probe, which holds no post."""
        return [
            "Ready"
            if body["messages"][1]["content"] == "{}"
            else body["response_format"]["json_schema"]["name"]
            for body in self.requests
        ]

    def __call__(self, request):
        self.requests.append(body := request.json)
        self.headers, step = request.headers, self.steps()[-1]
        if (response := self.interrupt(step, body)) is not None:
            return response
        content = body["messages"][1]["content"]
        data = json.loads(content if isinstance(content, str) else content[-1]["text"])
        override = self.replies.get(step, {})
        return self.completion(
            json.dumps(_reply(step, data) | (override(data) if callable(override) else override))
        )

    @staticmethod
    def completion(content, finish_reason="stop"):
        choice = {
            "index": 0,
            "message": {"role": "assistant", "content": content},
            "finish_reason": finish_reason,
        }
        usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
        return Response(json.dumps({"choices": [choice], "usage": usage}), content_type="application/json")


def _reply(step, data):
    match step:
        case "WrittenClaim":
            return {"image_context": "A poster.", "claim": data.get("post", "")}
        case "Stances":
            return {"stances": ["asserts"] * len(data["reviewed_claims"])}
        case "Questions":
            return {
                "questions": [{"question": f"{data['claim']} ({n})", "about_image": False} for n in range(6)]
            }
        case "Round":
            answer = {"question": 1, "quote": data["passages"][0]["text"], "answer": "No.", "merit": 5}
            return {"answers": [answer], "enough": True, "next_questions": []}
        case "Veracity":
            return {
                "reasoning": "It is denied.",
                "conflicting": False,
                "verdict": "refuted",
                "explanation": "Draft.",
            }
        case "Verification":
            return {"checks": [], "verdict": "refuted", "explanation": "Checked."}
    return {"ready": True}


@pytest.fixture
def endpoint(httpserver, configure, evidence_store, monkeypatch):
    stand_in = StandIn()
    httpserver.expect_request("/v1/chat/completions", "POST").respond_with_handler(stand_in)
    configure(endpoint_url=httpserver.url_for("/v1"), endpoint_model="stand-in")
    monkeypatch.setattr("streams.ragar.endpoint.chat._PAUSES", (0, 0, 0))
    return stand_in
