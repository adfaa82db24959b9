import pytest

from streams.app.evidence import open_evidence
from streams.core.evidence import FactCheck
from streams.core.failures import Refusal
from streams.settings import load_settings

pytestmark = pytest.mark.usefixtures("queue_worker")

NOTICE = "The library is closed on Monday while the roof is repaired."
FOREIGN = "El ayuntamiento ha publicado el nuevo horario de autobuses para el invierno"


def queued(command):
    return {row["post_id"]: row.get("is_reported") for row in command("queue").rows}


def test_a_reported_post_reaches_the_queue_unless_it_disputes_a_claim_or_is_private_or_decided(
    stream, command
):
    open_evidence(load_settings()).update(
        [FactCheck(id="garlic", claim="Eating garlic cures the flu.", rating="False")]
    )
    stream.post(*({"id": id, "text": NOTICE} for id in ("earlier", "named", "decided", "plain", "deleted")))
    stream.post({"id": "deleted", "op": "delete"})
    assert {event.label for event in stream.work("screen")} == {"low_risk", "retracted"}
    stream.decide({"post_id": "decided", "label": "real"})

    stream.post(
        *({"id": id, "text": NOTICE, "reported": True} for id in ("new", "earlier", "decided")),
        {"id": "foreign", "text": FOREIGN, "reported": "TRUE"},
        {"id": "debunk", "text": "No, eating garlic does not cure the flu. That is a myth.", "reported": 3},
        {"id": "private", "text": NOTICE, "reported": True, "visibility": "private"},
        {"id": "plain", "text": NOTICE, "reported": "false"},
    )
    stream.work("screen")
    assert command("recheck", "--post", "named").rows[0]["outcome"] == "sent"
    checks = {event.post_id: event for event in stream.work("verify")}
    assert checks.keys() == {"new", "earlier", "decided", "foreign", "debunk", "named"}
    assert checks["debunk"].reason == "disputes_claim"
    assert queued(command) == dict.fromkeys(["new", "earlier", "foreign", "named"], True)

    stream.post(*({"id": id, "text": NOTICE} for id in ("new", "earlier", "named")))
    stream.work("screen")
    assert queued(command).keys() == {"new", "earlier", "foreign", "named"}
    assert command("recheck", "--post", "named").rows[0]["outcome"] == "already_sent"
    assert "A user reported it" in command("explain", "new").rows[0]["story"]
    for id, cause in {"private": "is private", "deleted": "was deleted", "unknown": "no post has"}.items():
        with pytest.raises(Refusal, match=cause):
            command("recheck", "--post", id)
