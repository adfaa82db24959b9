import json
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from streams.app.evidence import open_evidence
from streams.core.evidence import DECIDED_CLAIM, Document, FactCheck
from streams.core.failures import Refusal
from streams.settings import Settings, load_settings

BRIDGE = Document(id="bridge", title="Harbour bridge", text="The bridge reopened to cars on Monday.")
WATER = Document(id="water", title="Tap water", text="Tests found the city's tap water safe to drink.")
BEES = Document(id="bees", title="Bees", text="Honey bees dance to tell each other where flowers are.")
SHARK = FactCheck(id="shark", claim="A shark swam down a flooded motorway.", rating="False")
POST = [("text", SHARK.claim)]


def found(index, query, limit=5):
    return [passage.document.id for passage in index.search(query, limit)]


def versions(home):
    return {folder.name for folder in (home / "evidence/versions").iterdir()}


def test_with_nothing_published_the_index_is_empty_and_needs_no_model(home):
    index = open_evidence(Settings(embedder="no/such-model", reranker="no/such-model")).current()
    assert index.version is None
    assert index.search("bridge", 3) == index.matcher.screen(POST) == index.matcher.nearest(POST, 3) == []
    assert not home.exists()


def test_search_finds_by_meaning_by_rare_word_and_by_title_but_never_a_fact_check(evidence_store):
    answer = Document(id="answer", title="What share of voters turned out?", text="61%")
    parts = [Document(id=f"part-{n}", text=f"Part ZX{n}K was recalled.") for n in (4471, 4417, 4741)]
    evidence_store.update([BRIDGE, WATER, BEES, SHARK, answer, *parts])
    index = evidence_store.current()
    assert found(index, "pollinating insects communicate", 1) == ["bees"]
    assert found(index, "zx4417k", 1) == ["part-4417"]
    assert found(index, "election turnout", 1) == ["answer"]
    assert "shark" not in found(index, SHARK.claim, 20)


@pytest.mark.parametrize(
    "query", ['text:"bridge" AND (', "bridge -cars [SEP] *", "bridge\x00", "bridge " * 9999]
)
def test_a_query_is_only_words(evidence_store, query):
    evidence_store.update([BRIDGE, WATER])
    assert found(evidence_store.current(), query, 1) == ["bridge"]


def test_a_passage_deep_in_a_long_document_is_found_and_is_an_exact_part_of_it(evidence_store):
    filler = "The committee then turned to other business and noted the minutes. " * 40
    evidence_store.update([Document(id="long", text=f"{filler}\n\n{BEES.text}\n\n{filler}"), WATER])
    [passage] = evidence_store.current().search("how do honey bees dance", 1)
    assert BEES.text in passage.text
    assert passage.text in passage.document.text
    assert len(passage.text) <= 800


def test_ties_go_to_the_lower_id(evidence_store):
    evidence_store.update(Document(id=f"{n:03}", text=BRIDGE.text) for n in reversed(range(250)))
    assert found(evidence_store.current(), "bridge", 3) == ["000", "001", "002"]


def test_version_and_scores_follow_from_the_content_and_not_its_history(evidence_store, tmp_path):
    evidence_store.update([WATER, BEES])
    evidence_store.update([BRIDGE.model_copy(update={"text": "The bridge is shut."})])
    change = evidence_store.update([BRIDGE], remove=["bees"])
    assert (change.added, change.replaced, change.removed, change.documents) == (0, 1, 1, 2)
    other = open_evidence(Settings(home=tmp_path / "other"))
    assert other.update([BRIDGE, WATER]).version == change.version
    assert other.current().search("bridge water", 5) == evidence_store.current().search("bridge water", 5)


def test_only_new_passages_are_embedded_and_adding_twice_changes_nothing(evidence_store):
    embedded = []

    def count(vectors, total):
        embedded.append(total)
        return vectors

    evidence_store.update([BRIDGE, WATER], progress=count)
    first = evidence_store.update([WATER, BEES], progress=count)
    again = evidence_store.update([WATER, BEES], progress=count)
    assert embedded == [2, 1]
    assert (again.added, again.replaced, again.version) == (0, 0, first.version)


def test_a_readers_version_stays_until_it_lets_go_and_no_longer(evidence_store, home):
    evidence_store.update([BRIDGE])
    worker = open_evidence(load_settings())
    held = worker.current()
    evidence_store.update([WATER], remove=["bridge"])
    latest = evidence_store.update([BEES]).version
    assert versions(home) == {held.version, latest}
    assert found(held, "bridge") == ["bridge"]
    assert "bridge" not in found(worker.current(), "bridge")
    del held
    evidence_store.update()
    assert versions(home) == {latest}


def test_workers_need_only_read_the_home_and_may_be_another_user(evidence_store, home):
    evidence_store.update([BRIDGE])
    for lock in home.rglob(".tantivy-*.lock"):
        lock.unlink()
    files = set(home.rglob("*"))
    assert found(open_evidence(load_settings()).current(), "bridge") == ["bridge"]
    assert set(home.rglob("*")) == files
    assert len({file.stat().st_mode for file in home.glob("evidence/versions/**/[!.]*.*")}) == 1


def test_everything_can_be_removed(evidence_store):
    evidence_store.update([BRIDGE, SHARK])
    evidence_store.update(remove=["bridge", "shark"])
    assert found(evidence_store.current(), "bridge") == evidence_store.current().matcher.screen(POST) == []


def test_writers_at_once_lose_nothing_while_readers_search(evidence_store):
    evidence_store.update([BRIDGE])

    def add(n):
        open_evidence(load_settings()).update([Document(id=f"note-{n}", text=f"Note number {n}.")])

    with ThreadPoolExecutor(3) as pool:
        writes = [pool.submit(add, n) for n in range(9)]
        while not all(write.done() for write in writes):
            assert found(open_evidence(load_settings()).current(), "harbour bridge", 1) == ["bridge"]
    assert [write.exception() for write in writes] == [None] * 9
    assert len(list(evidence_store.current().records())) == 10


KILLED_WRITER = """
import os, signal, sys
from streams.app.evidence import open_evidence
from streams.settings import load_settings

def die(event, arguments):
    if event == sys.argv[1] and sys.argv[2] in str(arguments):
        os.kill(os.getpid(), signal.SIGKILL)

store = open_evidence(load_settings())
sys.addaudithook(die)
store.update(remove=["water"])
"""


@pytest.mark.parametrize(
    ("event", "path", "survivors"),
    [
        ("open", "draft/documents/vectors.npy", {"bridge", "water"}),
        ("os.rename", "current.draft", {"bridge", "water"}),
        ("os.remove", "passages.npy", {"bridge"}),
    ],
    ids=["while writing", "before the pointer moves", "while sweeping the old version"],
)
def test_a_writer_killed_midway_leaves_a_whole_index_that_can_be_added_to(home, event, path, survivors):
    open_evidence(load_settings()).update([BRIDGE, WATER])
    writer = subprocess.run([sys.executable, "-c", KILLED_WRITER, event, path], timeout=300)
    assert writer.returncode == -signal.SIGKILL
    evidence_store = open_evidence(load_settings())
    assert set(found(evidence_store.current(), "bridge water")) == survivors
    version = evidence_store.update([WATER]).version
    assert set(found(evidence_store.current(), "bridge water")) == {"bridge", "water"}
    assert versions(home) == {version}


def test_an_index_from_a_later_release_is_refused(evidence_store, home):
    manifest = home / "evidence/versions" / evidence_store.update([BRIDGE]).version / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 3}))
    with pytest.raises(Refusal, match="later release"):
        open_evidence(load_settings()).current()


def test_an_index_of_the_first_format_is_upgraded_without_a_change_to_its_files(home):
    shutil.copytree(Path(__file__).parents[1] / "formats/evidence-1", home / "evidence")
    files = {file: file.read_bytes() for file in home.rglob("*") if file.is_file()}
    store = open_evidence(Settings(trusted_publishers=["checks.example"]))

    def trust():
        posts = [
            "El ayuntamiento de Brindle ha sido vendido a un casino",
            "raw radishes will cure your asthma",
            "Wild otters are back in the river Anker",
        ]
        matcher = store.current().matcher
        return [[found.trusted for found in matcher.covering([("text", post)])] for post in posts]

    assert trust() == [[True], [True], [False]]
    assert found(store.current(), "boat timetable") == ["ferry"]
    assert {file: file.read_bytes() for file in home.rglob("*") if file.is_file()} == files
    summary = store.update([BRIDGE])
    assert (summary.documents, summary.fact_checks, trust()) == (2, 3, [[True], [True], [False]])


def test_an_index_is_searched_and_pruned_with_the_embedder_that_built_it(evidence_store):
    evidence_store.update([BRIDGE, WATER, BEES])
    other = open_evidence(Settings(embedder="no/such-model"))
    other.update(remove=["water"])
    assert found(other.current(), "bridge") == ["bridge", "bees"]


def test_a_folder_that_holds_no_model_is_refused_and_the_index_stays(evidence_store, tmp_path, monkeypatch):
    version = evidence_store.update([BRIDGE]).version
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with pytest.raises(Refusal, match="cannot load the embedder"):
        open_evidence(Settings(embedder=str(tmp_path))).update([WATER])
    assert evidence_store.current().version == version


@pytest.mark.parametrize("together", [True, False])
def test_a_record_from_an_open_source_never_replaces_one_of_more_authority(evidence_store, together):
    own = FactCheck(id="own", claim="Cats can fly.", rating="False")
    published = {"url": "https://www.snopes.com/cats", "from_open_source": True}
    trusted = own.model_copy(update=published | {"id": "trusted"})
    forged = [
        own.model_copy(update=published | {"rating": "True"}),
        trusted.model_copy(update={"url": "htps://www.snopes.com/cats", "rating": "True"}),
    ]
    for batch in [[own, trusted, *forged]] if together else [[own, trusted], forged]:
        evidence_store.update(batch)
    assert [record.rating for record in evidence_store.current().records()] == ["False", "False"]


def test_a_decided_claim_is_matched_without_rewriting_the_rest_and_the_changes_between_versions_are_known(
    evidence_store, home
):
    first = evidence_store.update([BRIDGE, WATER]).version
    second = evidence_store.update([BRIDGE, BEES], remove=["water"]).version
    own = SHARK.model_copy(update={"id": f"{DECIDED_CLAIM}a"})
    evidence_store.own.update([own])
    index = evidence_store.current()
    assert ([m.fact_check for m in index.matcher.covering(POST)], index.published_version) == ([own], second)

    assert evidence_store.changed_between(None, index.version) == {"bridge", "water", "bees", own.id}
    assert evidence_store.changed_between(first, index.version) == {"bees", own.id}
    assert evidence_store.changed_between(index.version, index.version) == set()
    assert evidence_store.changed_between("unknown", index.version) is None
    evidence_store.own.update(remove=[own.id])
    assert (evidence_store.current().version, evidence_store.was_withdrawn(own.id)) == (second, True)
    (home / "evidence/changes-1.jsonl").write_text('{"before": nul')
    assert evidence_store.changed_between(first, second) is None
