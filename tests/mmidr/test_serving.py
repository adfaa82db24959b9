"""The student in the verify stage. `student-1` is a stored student of the tiny model: never change it."""

import shutil
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from streams.app.evidence import open_evidence
from streams.audit.explain import describe_history
from streams.audit.history import History
from streams.core.failures import Refusal
from streams.mmidr.student import Student, load_student
from streams.queue.items import QueueItem
from streams.settings import load_settings
from tests.ragar.town import LEMONS

STORED = Path(__file__).with_name("student-1")
UNKNOWN = "The mayor of Orsay has bought a zeppelin."


@pytest.fixture(autouse=True)
def beside_the_base_model(tiny, monkeypatch, configure):
    monkeypatch.chdir(tiny.parent)
    configure(reuse_hours=0, writer_threads=1)


def apart_from_rationale(event):
    return event.model_dump(exclude={"rationale", "labeled_at"})


async def test_only_an_unverified_event_gains_a_rationale_and_nothing_else_changes(
    configure, verify, escalation
):
    open_evidence(load_settings()).update(add=[LEMONS])
    posts = UNKNOWN, LEMONS.claim, escalation(UNKNOWN, screened_at=datetime.now(UTC) - timedelta(days=2))
    before = await verify(*posts)
    configure(student=STORED)
    unverified, refuted, stale = after = await verify(*posts)

    assert list(map(apart_from_rationale, after)) == list(map(apart_from_rationale, before))
    assert [event.label for event in after] == ["unverified", "refuted", "unverified"]
    assert refuted.rationale is stale.rationale is None
    rationale = unverified.rationale
    assert (rationale.kind, rationale.model) == ("model_opinion", "tiny@5926844db4f0")
    assert rationale.text.startswith(f"The post is {rationale.leaning} because")
    assert QueueItem.of(unverified, timedelta(days=1)).rationale == rationale
    nothing_else = dict.fromkeys(History.model_fields) | {"decisions": (), "dead_letters": ()}
    story = [
        line.text
        for line in describe_history(
            History(**nothing_else | {"post_id": "p", "claim_decisions": (), "events": [unverified]})
        )
    ]
    assert any(line.startswith(f"A model's opinion, not a verdict ({rationale.model})") for line in story)


@pytest.mark.parametrize("hangs", [True, False])
async def test_a_student_that_hangs_or_fails_costs_no_label(configure, verify, monkeypatch, hangs):
    released = threading.Event()
    monkeypatch.setattr(Student, "explanation", lambda *_: released.wait() if hangs else 1 / 0)
    configure(student=STORED, student_seconds=0.2)
    try:
        events = await verify(UNKNOWN, "Another zeppelin has landed.")
    finally:
        released.set()
    assert [(event.label, event.rationale) for event in events] == [("unverified", None)] * 2


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("adapter_model.safetensors", lambda data: data[:-8], "is damaged"),
        ("student.json", lambda data: data.replace(b'_version": 1', b'_version": 2'), "later release"),
        ("student.json", lambda _: b"", "holds no student"),
        ("adapter_config.json", lambda _: b"{", "does not fit"),
    ],
)
def test_a_damaged_student_is_refused_at_the_start(tmp_path, file, damage, message):
    folder = shutil.copytree(STORED, tmp_path / "student")
    (folder / file).write_bytes(damage((folder / file).read_bytes()))
    with pytest.raises(Refusal, match=message):
        load_student(folder, threads=1)
