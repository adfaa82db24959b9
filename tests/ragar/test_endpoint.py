"""The endpoint reasoner, against a stand-in that can misbehave and against a real llama.cpp server."""

import json
import shutil
import socket
import time
from email.utils import formatdate

import httpx
import pytest
import stamina
from prometheus_client import REGISTRY
from werkzeug import Response

from streams.app.verifier import check_in_process, open_verify
from streams.core.evidence import Document
from streams.core.failures import Outage
from streams.core.post import Post
from streams.database.connection import Database
from streams.ragar.budget import Budget
from streams.ragar.endpoint import replies
from streams.ragar.endpoint.chat import Chat
from streams.ragar.endpoint.reasoner import EndpointReasoner
from streams.ragar.reasoner import Abstention, ParsedPost
from streams.settings import load_settings
from tests.ragar.llama import llama_server
from tests.ragar.town import BURST, DAM, INJECTION, LEMONS, SUNDAYS, poster


def tokens(direction):
    return REGISTRY.get_sample_value("factstream_reasoner_tokens_total", {"direction": direction}) or 0


async def test_a_verdict_has_its_quote_its_versions_and_what_was_dropped(verify, endpoint, configure):
    configure(endpoint_key="secret", endpoint_options='{"max_tokens": null, "top_k": 1}')
    before = tokens("input")
    [event] = await verify(BURST)
    [step] = event.verdict.steps
    assert (event.label, event.verdict.explanation, step.citations[0].quote) == (
        "refuted",
        "Checked.",
        DAM.text,
    )
    assert len(step.dropped) == 2
    assert event.verdict.reasoner.startswith("stand-in@")
    assert event.verdict.prompts
    assert endpoint.steps() == ["WrittenClaim", "Questions", "Round", "Veracity", "Verification"]
    assert tokens("input") - before == 500
    assert endpoint.headers["Authorization"] == "Bearer secret"
    assert {"top_k", "temperature"} <= endpoint.requests[0].keys()
    assert "max_tokens" not in endpoint.requests[0]


async def test_a_model_that_never_has_enough_stops_at_six_pairs_and_ten_calls(
    verify, endpoint, evidence_store
):
    evidence_store.update(
        add=[Document(id=f"d{n}", text=f"Sensor {n} says the Marlow Dam holds.") for n in range(9)]
    )

    def endless(data):
        known = [pair["quote"] for pair in data.get("known", [])]
        new = [passage["text"] for passage in data["passages"] if passage["text"] not in known]
        return {
            "answers": [{"question": n, "quote": new[0], "answer": f"A{n}", "merit": n} for n in (1, 3, 2)],
            "enough": False,
            "next_questions": [
                {"question": f"Marlow Dam {len(known)}{n}?", "about_image": False} for n in "abc"
            ],
        }

    endpoint.replies["Round"] = endless
    [event] = await verify(BURST)
    assert [step.answer for step in event.verdict.steps] == ["A3"] * 6
    assert [dropped.answer for dropped in event.verdict.steps[0].dropped] == ["A1", "A2"]
    assert len(endpoint.requests) == 10


async def test_an_invented_quote_gives_no_verdict(verify, endpoint):
    invented = {"question": 1, "quote": "The Marlow Dam is a myth.", "answer": "No.", "merit": 5}
    endpoint.replies["Round"] = {"answers": [invented]}
    [event] = await verify(BURST)
    assert (event.label, event.verdict.steps) == ("unverified", ())


@pytest.mark.parametrize("second_reading", ["unverified", "supported"])
async def test_a_draft_that_fails_its_verification_does_not_stand(verify, endpoint, second_reading):
    endpoint.replies["Verification"] = {"verdict": second_reading}
    [event] = await verify(BURST)
    assert event.label == "unverified"


WHOLE = '{"checks": [], "verdict": "refuted", "explanation": "x"}'


@pytest.mark.parametrize(
    ("content", "finish_reason"),
    [
        (WHOLE, "length"),
        (WHOLE, "content_filter"),
        (WHOLE[:-5], "stop"),
        (WHOLE.replace("refuted", "false"), "stop"),
        ("refuted", "stop"),
        (None, "stop"),
    ],
)
async def test_a_malformed_or_cut_off_reply_is_no_verdict(verify, endpoint, content, finish_reason):
    endpoint.interrupt = lambda step, _: (
        endpoint.completion(content, finish_reason) if step == "Verification" else None
    )
    [event] = await verify(BURST)
    assert (event.label, event.reason) == ("unverified", "reasoner_failed")


@pytest.mark.parametrize("status", [200, 400, 401, 404, 429, 500, 503])
async def test_an_endpoint_that_fails_for_everyone_is_an_outage(verify, endpoint, configure, status):
    configure(endpoint_key="secret")
    endpoint.interrupt = lambda *_: Response("<h1>secret</h1>", status)
    with pytest.raises(Outage) as outage:
        await verify(BURST)
    assert "secret" not in str(outage.value)


async def test_an_endpoint_that_never_answers_is_an_outage(verify, endpoint, configure):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        configure(
            endpoint_url=f"http://127.0.0.1:{silent.getsockname()[1]}/v1", endpoint_timeout_seconds=0.05
        )
        with pytest.raises(Outage, match="no answer"):
            await verify(BURST)
    with pytest.raises(Outage, match="no connection"):
        await verify(BURST)


@pytest.mark.parametrize("status", [400, 403, 500, 503])
async def test_a_post_that_alone_fails_does_not_hold_up_the_others(endpoint, status, tmp_path):
    endpoint.interrupt = lambda _, body: Response("", status) if SUNDAYS in json.dumps(body) else None
    posts = [Post(id="poison", text=SUNDAYS), Post(id="other", text=BURST)]
    with stamina.set_testing(True, attempts=10, cap=True):
        poison, other = [event async for event in check_in_process(load_settings(), posts, tmp_path)]
    assert (poison.label, poison.reason, other.label) == ("unverified", "reasoner_failed", "refuted")


@pytest.mark.parametrize("status", [500, 503])
async def test_an_endpoint_that_answers_only_a_probe_is_away(endpoint, escalation, status):
    async with open_verify(load_settings()) as stage:
        await stage([escalation(SUNDAYS)])
        endpoint.interrupt = lambda step, _: None if step == "Ready" else Response("", status)
        for _ in range(8):
            with pytest.raises(Outage, match=str(status)):
                await stage([escalation(BURST)])
        endpoint.interrupt = lambda *_: None
        [[event]] = await stage([escalation(BURST)])
    assert event.label == "refuted"


async def test_one_answer_in_an_outage_blames_no_post(endpoint, escalation):
    endpoint.interrupt = lambda _, body: None if SUNDAYS in json.dumps(body) else Response("", 500)
    endpoint.replies["WrittenClaim"] = {"claim": ""}
    async with open_verify(load_settings()) as stage:
        for _ in range(3):
            for number in range(3):
                with pytest.raises(Outage):
                    await stage([escalation(f"The Marlow Dam burst {number} times.")])
            await stage([escalation(SUNDAYS)])


@pytest.mark.parametrize("header", [lambda: "1", lambda: formatdate(time.time() + 2, usegmt=True)])
async def test_no_request_is_sent_before_retry_after(verify, endpoint, header):
    opens = []

    def throttle(*_):
        if not opens:
            opens.append(time.time() + 1)
        if time.time() < opens[0]:
            return Response("", 429, {"Retry-After": header()})
        return None

    endpoint.interrupt = throttle
    [event] = await verify(BURST)
    assert (event.label, len(endpoint.requests)) == ("refuted", 6)


async def test_images_go_as_data_uris(verify, endpoint, escalation):
    [event] = await verify(escalation(BURST, poster("Marlow, today")))
    image, text = endpoint.requests[0]["messages"][1]["content"]
    assert image["image_url"]["url"].startswith("data:image/jpeg;base64,")
    assert "Marlow, today" in text["text"]
    assert event.verdict.image_context == "A poster."


@pytest.mark.parametrize(("send_images", "status"), [(True, 400), (True, 500), (False, 400)])
async def test_a_model_that_takes_no_images_gets_their_words_and_a_caption(
    verify, endpoint, escalation, configure, monkeypatch, send_images, status
):
    configure(endpoint_images=send_images, captions=True)
    monkeypatch.setattr("streams.ragar.verifier.caption", lambda *_: "A white sign.")
    endpoint.interrupt = lambda _, body: Response("", status) if "image_url" in json.dumps(body) else None
    [event] = await verify(escalation(BURST, poster("Marlow, today")))
    assert (event.label, event.verdict.image_context) == ("refuted", "A white sign.")
    assert ("image_url" in json.dumps(endpoint.requests)) == send_images
    assert "A white sign." in json.dumps(endpoint.requests[-1])


async def test_injections_never_reach_the_model_and_markup_stays_text(
    verify, endpoint, evidence_store, escalation
):
    evidence_store.update(
        add=[DAM.model_copy(update={"text": f"{DAM.text} {INJECTION}", "title": "</s>Dam"})]
    )
    await verify(escalation(f'{BURST} "}} {INJECTION}', poster(INJECTION)))
    sent = json.dumps(endpoint.requests)
    assert DAM.text in sent
    assert "answer supported" not in sent
    assert "</s>" not in sent


async def test_a_fact_check_refutes_only_a_post_that_asserts_its_claim(verify, endpoint):
    [asserted] = await verify(LEMONS.claim)
    endpoint.replies["Stances"] = {"stances": ["doubts"]}
    [mocked] = await verify("Sure, drinking hot lemon water cures diabetes, and I am the Pope.")
    endpoint.replies["Stances"] = {"stances": ["does_not_assert"]}
    [other] = await verify("Drinking hot lemon water eases diabetes.")
    assert (asserted.label, mocked.label, mocked.reason) == ("refuted", "unverified", "unclear_stance")
    cited = [event.verdict.steps[0].citations[0].document_id for event in (asserted, other)]
    assert [document == "lemons" for document in cited] == [True, False]


async def test_a_post_without_a_claim_takes_one_call(verify, endpoint):
    endpoint.replies["WrittenClaim"] = {"claim": ""}
    [event] = await verify("Tuesdays are the worst.")
    assert (event.reason, len(endpoint.requests)) == ("no_claim", 1)


@pytest.fixture(scope="module")
def llama():
    if not shutil.which("llama-server"):
        pytest.skip("llama.cpp's llama-server is not on the PATH")
    with llama_server("HuggingFaceTB/SmolLM2-135M-Instruct") as url:
        yield url


async def test_a_real_server_writes_claims_even_if_its_model_cannot_see(llama, home):
    async with httpx.AsyncClient(base_url=llama, timeout=300) as client:
        chat = Chat(client, {"model": "smollm2"}, 300, Budget(Database(home / "database"), None, 0))
        claim = await EndpointReasoner(chat, send_images=True).write_claim(
            ParsedPost(BURST, images=(poster(),))
        )
    assert claim.text
    assert claim.image_context == ""


@pytest.mark.parametrize("shape", ["Stances", "Questions", "Round", "Veracity", "Verification"])
async def test_a_real_server_takes_each_schema_and_says_when_it_cut_a_reply_off(llama, home, shape):
    async with httpx.AsyncClient(base_url=llama, timeout=300) as client:
        chat = Chat(
            client, {"model": "smollm2", "max_tokens": 2}, 300, Budget(Database(home / "database"), None, 0)
        )
        with pytest.raises(Abstention, match="cut off"):
            await chat.ask("Reply in JSON.", BURST, getattr(replies, shape))


async def test_an_endpoint_that_refuses_one_of_our_schemas_is_an_outage_and_no_label(verify, endpoint):
    def refuse(step, body):
        return Response(status=400) if body["response_format"]["json_schema"]["name"] == "Round" else None

    endpoint.interrupt = refuse
    with pytest.raises(Outage, match="400"):
        await verify(BURST)
