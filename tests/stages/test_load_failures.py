"""A model that loads at the first post that needs it, behind the wrappers of a worker."""

import asyncio
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download
from structlog.testing import capture_logs

from streams.cache import cache_folder
from streams.core.failures import Outage
from streams.hub import COMMITS, fingerprint
from streams.int8.text_model import EMBEDDER, build, text_model
from streams.settings import Settings
from streams.stages.poison import PoisonIsolator
from streams.stages.retry import retrying_on_outage
from streams.vision.caption import caption


async def test_a_post_waits_for_a_model_that_fails_to_load_and_is_no_dead_letter(tmp_path, monkeypatch):
    engine, model = build(EMBEDDER, Settings().embedder), tmp_path / "model"
    model.mkdir()
    (model / "config.json").write_text('{"model_type": "bert"}')
    (model / "model.safetensors").write_text("cut short")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    async def stage(texts):
        """As the judge is, the model is needed for this post but not for the canary."""
        return [text and len(text_model(EMBEDDER, str(model))(text)) for text in texts]

    with capture_logs() as logs:
        outcome = asyncio.create_task(PoisonIsolator(retrying_on_outage(stage), lambda _: "")(["a post"]))
        await asyncio.sleep(0)
        assert not outcome.done()
        assert any("cannot load the embedder" in line.get("cause", "") for line in logs)
    (cache_folder() / f"{EMBEDDER.folder}-{fingerprint(str(model))}").symlink_to(engine)
    assert await outcome == [384]


def test_a_captioner_with_cut_weights_is_an_outage_each_time(tmp_path, picture):
    name = Settings().captioner
    files = snapshot_download(name, revision=COMMITS[name], allow_patterns=["config.json"])
    (tmp_path / "config.json").symlink_to(Path(files, "config.json"))
    (tmp_path / "model.safetensors").write_text("cut short")
    for _ in range(2):
        with pytest.raises(Outage, match="cannot load the captioner"):
            caption(picture(), str(tmp_path))
