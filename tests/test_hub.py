"""Revisions, in a copy of the hub's cache that has two of one model."""

import json
from pathlib import Path

import pytest
from huggingface_hub import constants, hf_hub_download

from streams import hub
from streams.core.fields import digest
from streams.evidence.matching import features, stance
from streams.fndclip.pretrained import PretrainedResnet
from streams.settings import Settings
from streams.vision.encoder import IMAGE_ENCODER

OLD, NEW = "a" * 40, "b" * 40


@pytest.fixture
def download(tmp_path, monkeypatch):
    """Leaves what downloading a model's main branch leaves, and starts afresh as a new process would."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)

    def forget():
        hub.resolve.cache_clear()
        hub.fingerprint.cache_clear()

    def run(name, commit, width=8):
        folder = tmp_path / f"models--{name.replace('/', '--')}"
        snapshot = folder / "snapshots" / commit
        snapshot.mkdir(parents=True)
        (snapshot / "config.json").write_text(json.dumps({"model_type": "bert", "hidden_size": width}))
        (snapshot / "model.safetensors").write_text(commit)
        (folder / "refs").mkdir(exist_ok=True)
        (folder / "refs/main").write_text(commit)
        forget()

    yield run
    forget()


def test_every_default_model_has_a_commit_and_keeps_the_name_that_stored_indexes_use():
    named = ["embedder", "reranker", "judge", "captioner", "teacher", "student_base"]
    named += ["bert_encoder", "resnet_encoder", "clip_encoder"]
    defaults = {getattr(Settings(), name) for name in named} | {IMAGE_ENCODER, features.CROSS_ENCODER}
    defaults |= {
        name for each in (stance.ENGLISH, stance.MULTILINGUAL) for name in (each.model, each.encoder)
    }
    assert defaults == hub.COMMITS.keys()
    for name, commit in hub.COMMITS.items():
        assert hub.fingerprint(name) == hub.fingerprint(f"{name}@{commit}") == digest(name)


def test_a_name_without_a_revision_is_resolved_and_other_weights_get_another_version(download):
    download("town/model", OLD, width=8)
    name, first = hub.exact_name("town/model"), hub.fingerprint("town/model")
    download("town/model", NEW, width=16)
    assert (name, hub.exact_name("town/model@main")) == (f"town/model@{OLD}", f"town/model@{NEW}")
    assert hub.fingerprint(name) == first != hub.fingerprint("town/model")
    assert hub.from_pretrained("AutoConfig", name).hidden_size == 8
    assert PretrainedResnet.pin(name).revision == OLD


def test_a_default_does_not_follow_the_main_branch(download):
    download(IMAGE_ENCODER, hub.COMMITS[IMAGE_ENCODER], width=8)
    hub.check_earlier_download(IMAGE_ENCODER)
    download(IMAGE_ENCODER, NEW, width=16)
    assert Path(hf_hub_download(IMAGE_ENCODER, "config.json")).parent.name == NEW
    assert hub.from_pretrained("AutoConfig", IMAGE_ENCODER).hidden_size == 8
    with pytest.raises(ValueError, match=NEW):
        hub.check_earlier_download(IMAGE_ENCODER)
