import asyncio
import os
import shutil
from pathlib import Path

import pytest
from prometheus_client import REGISTRY

from streams.app import evidence
from streams.app.evidence import following_changes, open_evidence
from streams.app.metrics import init_metrics
from streams.app.repair import repair_evidence
from streams.checksums import CHECKSUMS
from streams.core.evidence import Document, FactCheck, HashList
from streams.core.failures import Outage
from streams.evidence.photos import views_to_bank
from streams.settings import load_settings
from tests.evidence.test_store import BEES, BRIDGE, SHARK, WATER, found
from tests.queue.stored import DAM, decision, post
from tests.stack import eventually
from tests.vision.pictures import encoded, scene

FLOOD = FactCheck(id="flood", claim="The river has flooded Marlow.", rating="False", images=("a" * 32,))
HASHES = HashList(id="hashes", name="hashes", pdq=("5a" * 32,))
RECORDS = [BRIDGE, WATER, SHARK, FLOOD, HASHES]
SOURCES = [
    "documents/records.jsonl",
    "fact-checks/records.jsonl",
    "photos/records.jsonl",
    "photos/thumbnails",
]


@pytest.fixture(scope="module")
def views():
    return {FLOOD.images[0]: views_to_bank(encoded(scene(1)))}


@pytest.fixture(params=["this release", "an earlier one"])
def version(request, evidence_store, views):
    """The folder of a published version."""
    evidence_store.update(RECORDS, new_views=views)
    folder = evidence_store.versions.current()
    if request.param != "this release":
        (folder / CHECKSUMS).unlink()
        (folder / "ids.json").unlink()
    return folder


only_this_release = pytest.mark.parametrize("version", ["this release"], indirect=True)


def cut(file):
    os.truncate(file, file.stat().st_size // 2)


def repair(accept_loss=False):
    return repair_evidence(load_settings(), lambda each, _: each, accept_loss=accept_loss)


def ids():
    return {record.id for record in open_evidence(load_settings()).current().records()}


@pytest.mark.parametrize(
    "name",
    [
        "documents/vectors.npy",
        "documents/words/*.idx",
        "fact-checks/publishers.json",
        "photos/owners.jsonl",
        "manifest.json",
        "../../current",
    ],
)
def test_a_file_that_follows_from_the_records_is_rebuilt(evidence_store, version, name):
    cut(next(version.glob(name)))
    with pytest.raises(Outage, match="evidence repair"):
        evidence_store.current()
    evidence_store.rebuild_damaged()
    index = evidence_store.current()
    assert (index.version, found(index, "harbour", 1)) == (version.name, ["bridge"])


@pytest.mark.parametrize("name", SOURCES)
def test_cut_records_are_not_served_until_they_are_added_again(evidence_store, version, views, name):
    cut(version / name)
    evidence_store.rebuild_damaged()
    with pytest.raises(Outage, match=f"records are damaged .{name}"):
        evidence_store.current()
    assert open_evidence(load_settings()).update(RECORDS, new_views=views).version == version.name
    assert len(list(evidence_store.current().records())) == len(RECORDS)


def test_adding_other_records_hides_no_loss_and_the_operator_may_accept_it(evidence_store, version):
    cut(version / "documents/records.jsonl")
    for attempt in (lambda: evidence_store.update([BEES]), repair, ids):
        with pytest.raises(Outage, match=r"still lost \((water|unknown records)"):
            attempt()
    repair(accept_loss=True)
    assert ids() == {record.id for record in [*RECORDS, BEES]} - {"water"}


@only_this_release
def test_a_changed_record_is_lost_and_several_commands_may_bring_the_lost_back(evidence_store, version):
    checks = version / "fact-checks/records.jsonl"
    checks.write_text(checks.read_text().replace("A shark", "A whale"))
    (version / "documents/records.jsonl").unlink()
    with pytest.raises(Outage, match=r"still lost \(shark\)"):
        evidence_store.update([BRIDGE, WATER])
    assert evidence_store.update([SHARK], restore=False).version == version.name


@only_this_release
def test_a_lost_pointer_is_not_taken_for_an_empty_index(evidence_store, version):
    (version / "../../current").unlink()
    with pytest.raises(Outage):
        evidence_store.current()
    assert repair().version == version.name


@only_this_release
async def test_a_worker_serves_its_metrics_meanwhile_and_rebuilds_by_itself(
    evidence_store, version, monkeypatch
):
    monkeypatch.setattr(evidence, "_FOLLOW_SECONDS", 0.01)
    init_metrics(load_settings(), "screen")
    cut(version / "documents/vectors.npy")

    def documents():
        return REGISTRY.get_sample_value("factstream_evidence_passages", {"kind": "documents"})

    assert documents() != 2
    async with following_changes(evidence_store):
        await asyncio.to_thread(eventually, lambda: documents() == 2)


def test_an_index_of_the_first_format_is_rebuilt_and_keeps_its_open_sources(home):
    shutil.copytree(Path(__file__).parents[1] / "formats/evidence-1", home / "evidence")
    store = open_evidence(load_settings())
    records = list(store.current().records())
    cut(store.versions.current() / "documents/vectors.npy")
    repair()
    assert list(store.current().records()) == records
    assert any(not isinstance(record, Document) and record.from_open_source for record in records)


def test_the_decided_claims_are_rebuilt_from_the_database(stored, evidence_store):
    stored.add(*post("dam"))
    stored.add(decision("fake", 10, claim_id=stored.history("dam").claim_id))
    evidence_store.own.update([SHARK])
    cut(evidence_store.own.versions.current() / "fact-checks/records.jsonl")
    with pytest.raises(Outage):
        evidence_store.current()
    repair()
    assert [check.claim for check in evidence_store.current().own.records()] == [DAM]
