"""A claim from its first posts to its erasure: on real workers, Kafka, Triton and weights."""

import json
from contextlib import ExitStack

from tests.stack import eventually, started
from tests.vision.pictures import scene

RUMOUR = "Eating three cloves of raw garlic every morning cures the flu within a day."
REWORDED = "Raw garlic every morning cures the flu in a day, so eat three cloves!"
LOCAL = "The mayor of Zellbrook secretly sold the town reservoir to a mining company."


def test_a_claim_is_decided_once_reversed_undone_and_erased(
    stream, command, factstream, write_posts, httpserver, home, tmp_path, monkeypatch
):
    httpserver.expect_request("/hook").respond_with_data("")
    monkeypatch.setenv("FACTSTREAM_WEBHOOK_URL", httpserver.url_for("/hook"))
    monkeypatch.setenv("FACTSTREAM_WEBHOOK_SECRET", "whsec_" + "a" * 32)
    monkeypatch.setenv("FACTSTREAM_PLATFORM_NAME", "Zell Social")
    monkeypatch.setenv("FACTSTREAM_CAPTIONS", "false")
    checks = write_posts(
        [{"id": "garlic", "claim": RUMOUR, "rating": "False", "publisher": "Checks"}], "checks.jsonl"
    )
    factstream("evidence", "add", checks)

    def send(**texts):
        posts = [
            {"id": id, "author": f"author-of-{id}"} | (each if isinstance(each, dict) else {"text": each})
            for id, each in texts.items()
        ]
        return {event["post_id"]: event for event in factstream("send", write_posts(posts), "--wait").rows}

    def stands(post_id):
        (history,) = command("explain", post_id).rows
        return history["label"], history["decision"]

    def received():
        """What a receiver holds that drops repeats by their id."""
        bodies = {request.headers["webhook-id"]: request.json["data"] for request, _ in httpserver.log}
        return {
            data["post_id"]: data.get("decision") or data.get("label") or data["reason"]
            for data in bodies.values()
        }

    with ExitStack() as running:
        for name in "screen", "verify", "queue", "deliver":
            running.enter_context(started(tmp_path / f"{name}.log", "worker", name))
        send(copy1=RUMOUR, copy2=RUMOUR, reworded=REWORDED)
        (claim,) = command("queue", "--claims").rows
        id, everyone = claim["claim_id"], ["copy1", "copy2", "reworded"]
        assert (sorted(claim["post_ids"]), claim["reach"]) == (everyone, 3)
        assert command("decide", "--claim", id, "real", "--dry-run").rows[0]["posts"] == 3
        assert len(command("queue").rows) == 3

        command("decide", "--claim", id, "real", "--moderator", "m7")
        assert command("queue").rows == []
        eventually(lambda: stands("copy1") == ("supported", "real"))
        later = send(later=RUMOUR)["later"]
        assert (later["label"], later["matches"][0]["publisher"]) == ("supported", "Zell Social")
        assert (
            command("explain", "later")
            .rows[0]["story"]
            .split("\n")[1]
            .startswith("  It stands decided as real")
        )
        everyone = sorted([*everyone, "later"])
        eventually(lambda: received() == dict.fromkeys(everyone, "real"))

        command("decide", "--claim", id, "dismissed")
        eventually(lambda: stands("later") == ("low_risk", "dismissed"))
        eventually(lambda: received() == dict.fromkeys(everyone, "dismissed"))
        assert command("decisions", "--export", tmp_path / "export").rows[0]["exported"] == 0

        command("decide", "--claim", id, "--undo")
        eventually(lambda: sorted(row["post_id"] for row in command("queue").rows) == everyone)
        eventually(lambda: received() == dict.fromkeys(everyone, "refuted"))
        assert [row["claim_id"] for row in command("queue", "--claims").rows] == [id]

        # A rumour that no one has fact-checked. The screen lets it pass, so one post is escalated here.
        passed = send(passed=f"Wake up! {LOCAL}")["passed"]
        assert passed["label"] == "low_risk"
        with monkeypatch.context() as patched:
            patched.setattr("streams.stages.screen.screen_label", lambda *_: ("escalated", "risk"))
            stream.screen_one({"id": "origin", "author": "wilhelmina", "text": LOCAL})
        id = eventually(lambda: command("explain", "origin").rows[0]["claim_id"])
        scene(1).save(tmp_path / "photo.png")
        command("decide", "--claim", id, "fake", "--image", tmp_path / "photo.png")
        eventually(lambda: stands("passed") == ("refuted", "fake"))
        shown = send(photo={"text": "Wow", "images": ["photo.png"]})["photo"]
        assert (shown["label"], shown["reason"], stands("photo")[1]) == ("unverified", "known_photo", None)

        stream.post({"id": "passed", "op": "delete"})
        (erased,) = factstream("erase", "--author", "wilhelmina").rows
        assert (erased["erased"], erased["pending"]) == (1, [])
        command("erase", "--post", "passed")
        eventually(lambda: received()["origin"] == "erased")
        outputs = [
            command(*each).stdout
            for each in (
                ["replay"],
                ["queue"],
                ["queue", "--claims"],
                ["decisions"],
                ["explain", "photo"],
                ["report", "--since", "1d"],
            )
        ]
        assert not [word for word in ("Zellbrook", "origin", "wilhelmina") if word in json.dumps(outputs)]
        eventually(
            lambda: not any(b"Zellbrook" in file.read_bytes() for file in home.rglob("*") if file.is_file()),
            20,
        )
