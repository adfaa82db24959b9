"""The main job, as a user runs it: real Kafka, real Triton, real weights."""

import asyncio
import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil

from streams.fndclip.bundle import STARTER, read_bundle, write_bundle
from tests.stack import eventually, started


def distinct_posts(count, prefix="p"):
    return [
        {"id": f"{prefix}{n}", "text": f"Bus {n} from the {prefix} depot is running late"}
        for n in range(count)
    ]


def test_the_stream_labels_posts_as_one_process_does(up, factstream, examples, write_posts, tmp_path):
    shutil.copytree(examples / "images", tmp_path / "images")
    originals = [json.loads(line) for line in (examples / "posts.jsonl").read_text().splitlines()]
    copies = [post | {"id": f"{post['id']}-{number}"} for number in range(2) for post in originals]
    posts = write_posts(originals + copies + distinct_posts(20))
    factstream("evidence", "add", examples / "evidence.jsonl")
    expected = {event["post_id"]: event for event in factstream("label", posts, "--screen-only").rows}
    escalated = [id for id, event in expected.items() if event["label"] == "escalated"]

    with (
        started(tmp_path / "screen.log", "worker", "screen") as screen,
        started(tmp_path / "verify.log", "worker", "verify") as verify,
    ):
        sent = factstream("send", posts, "--wait").stdout
        assert verify.metric("factstream_post_to_label_seconds_count", stage="verify") > 0
        assert screen.metric("factstream_batch_size_sum") >= len(expected)
        assert screen.metric("factstream_stage_seconds_count") > 0
        assert not [
            part for part in psutil.Process(screen.process.pid).memory_maps() if "libtorch" in part.path
        ]
        eventually(lambda: [part["lag"] for part in factstream("status").rows][:4] == [None, None, 0, 0])

    replayed = factstream("replay")
    events = replayed.rows
    assert sorted((event["post_id"], event["stage"]) for event in events) == sorted(
        [(id, "screen") for id in expected] + [(id, "verify") for id in escalated]
    )
    assert sorted(sent.splitlines()) == sorted(replayed.stdout.splitlines())
    for event in events:
        same = ["risk", "model", "content_hash", "similarity", *["label"] * (event["stage"] == "screen")]
        assert [event[key] for key in same] == [expected[event["post_id"]][key] for key in same]

    assert {"low_risk", "escalated", "unscored", "retracted", "refuted", "unverified"} <= {
        e["label"] for e in events
    }
    verdicts = {e["post_id"]: e for e in events if e["stage"] == "verify"}
    assert [
        (verdicts[id]["label"], verdicts[id]["matches"][0]["via"])
        for id in ("garlic-screenshot", "shark-cropped")
    ] == [("refuted", "image_text"), ("unverified", "image")]
    evidence = map(json.loads, (examples / "evidence.jsonl").read_text().splitlines())
    sources = {record["id"]: " ".join(map(str, record.values())) for record in evidence}
    for event in events:
        if event["label"] in {"refuted", "supported"}:
            citations = [citation for step in event["verdict"]["steps"] for citation in step["citations"]]
            assert citations
            assert all(citation["quote"] in sources[citation["document_id"]] for citation in citations)


def test_the_model_is_swapped_under_load_and_rolled_back_with_no_failed_post(
    servers, cluster, factstream, tmp_path, monkeypatch
):
    monkeypatch.setenv("FACTSTREAM_HOME", servers[1]["FACTSTREAM_HOME"])
    starter = read_bundle(STARTER)
    strict = starter.manifest.model_copy(update={"threshold": 0.001})
    new = write_bundle(tmp_path / "new", strict, starter.weights, starter.card)
    write_bundle(tmp_path / "broken", strict, starter.weights[:-100], starter.card)

    sent, done = [], threading.Event()

    async def keep_sending():
        """No faster than the screen works, or a slow machine would never end the backlog."""
        async with cluster.producer() as producer:
            while not done.is_set():
                if len(sent) - screen.metric("factstream_labels_total") < 5:
                    (post,) = distinct_posts(1, prefix=f"r{len(sent)}x")
                    await producer.send_and_wait(cluster.topics.posts, json.dumps(post).encode())
                    sent.append(post["id"])
                await asyncio.sleep(0.3)

    def judged_more():
        before = screen.metric("factstream_labels_total")
        eventually(lambda: screen.metric("factstream_labels_total") > before + 10)

    with started(tmp_path / "screen.log", "worker", "screen") as screen, ThreadPoolExecutor() as threads:
        screen.wait_for("working")
        load = threads.submit(asyncio.run, keep_sending())
        try:
            judged_more()
            assert factstream("publish", tmp_path / "new").rows[0]["model"] == new.version
            assert "does not work" in factstream("publish", tmp_path / "broken", code=2).stderr
            assert new.version in factstream("status").rows[1]["detail"]
            judged_more()
            factstream("publish", "starter")
            judged_more()
        finally:
            done.set()
        load.result()
        eventually(lambda: screen.metric("factstream_labels_total") == len(sent))

    events = sorted(factstream("replay").rows, key=lambda event: event["labeled_at"])
    assert sorted(event["post_id"] for event in events) == sorted(sent)
    judges = [(event["model"], event["threshold"]) for event in events]
    assert judges[0] == judges[-1] == (starter.version, starter.manifest.threshold)
    assert set(judges) == {judges[0], (new.version, 0.001)}
    assert all((e["reason"] in {"risk", "no_claim"}) == (e["risk"] >= e["threshold"]) for e in events)
