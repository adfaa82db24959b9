import json
import pickle
import shutil

import pytest
import torch

from streams.app.models import published_model
from streams.core.failures import Refusal
from streams.core.post import Content
from streams.fndclip.bundle import MANIFEST, STARTER, WEIGHTS, read_bundle
from streams.fndclip.serving import PublishedModel, publish
from streams.settings import Settings
from streams.version_store import VersionStore


@pytest.fixture
def bundle(tmp_path):
    return shutil.copytree(STARTER, tmp_path / "bundle")


def edit(bundle, change):
    manifest = json.loads((bundle / MANIFEST).read_text())
    change(manifest)
    (bundle / MANIFEST).write_text(json.dumps(manifest))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda manifest: manifest.update(threshold=2), "threshold"),
        (lambda manifest: manifest.update(format_version=2), "format_version"),
        (lambda manifest: manifest["architecture"].update(bert_width=100), "does not work"),
        (
            lambda manifest: manifest["encoding"]["bert"].update(sha256="0" * 64),
            "not the ones that this model",
        ),
    ],
)
def test_a_broken_bundle_is_not_published(bundle, home, change, words):
    edit(bundle, change)
    with pytest.raises(Refusal, match=words):
        publish(bundle, VersionStore(home), "int8")
    assert VersionStore(home).current() is None


def test_loading_a_bundle_runs_no_code_from_it(bundle, home, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    (bundle / WEIGHTS).write_bytes(pickle.dumps(Trap()))
    with pytest.raises(Refusal, match="does not work"):
        publish(bundle, VersionStore(home), "int8")
    assert not (tmp_path / "ran").exists()


def test_a_published_bundle_is_a_copy_and_one_that_rots_leaves_the_old_one_serving(bundle, home, starter):
    versions = VersionStore(home)
    model = PublishedModel(versions, "int8")
    edit(bundle, lambda manifest: manifest.update(threshold=0.5))
    published = publish(bundle, versions, "int8")
    shutil.rmtree(bundle)
    assert read_bundle(versions.current()).version == published.version != starter.version

    (versions.current() / WEIGHTS).unlink()
    assert model.score([Content(text="hello")])[0].model == starter.version


def test_a_bundle_that_once_fails_to_load_is_tried_again(bundle, home, starter):
    versions = VersionStore(home)
    model = PublishedModel(versions, "int8", retry_seconds=0)
    edit(bundle, lambda manifest: manifest.update(threshold=0.5))
    published = publish(bundle, versions, "int8")
    away = (versions.current() / WEIGHTS).rename(home / "away")
    assert model.score([Content(text="hello")])[0].model == starter.version
    away.rename(versions.current() / WEIGHTS)
    assert model.score([Content(text="hello")])[0].model == published.version


def test_a_damaged_bundle_is_not_served_and_publishing_it_again_mends_it(home, starter):
    versions = VersionStore(home)
    publish(STARTER, versions, "int8")
    (versions.current() / WEIGHTS).write_bytes(starter.weights[:-4] + b"\1\2\3\4")
    with pytest.raises(Refusal, match="damaged, so publish it again"):
        PublishedModel(versions, "int8")
    publish(STARTER, versions, "int8")
    assert read_bundle(versions.current()).version == starter.version


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"engine": "half"}, "half engine needs a GPU, but no CUDA device can be used: .+"),
        ({"engine": "torch", "require_gpu": True}, "require_gpu is set, but no CUDA device can be used: .+"),
        ({"engine": "int8", "require_gpu": True}, "runs on the CPU"),
    ],
)
def test_a_gpu_that_is_asked_for_and_missing_is_refused(options, words):
    with pytest.raises(Refusal, match=words):
        published_model(Settings(**options))


def test_the_layout_of_the_manifest_does_not_change_the_version(bundle, starter):
    edit(bundle, lambda manifest: None)
    assert read_bundle(bundle).version == starter.version
