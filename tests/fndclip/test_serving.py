import json
import pickle
import shutil

import pytest

from streams.core.failures import Refusal
from streams.core.post import Content
from streams.fndclip.bundle import MANIFEST, STARTER, WEIGHTS, read_bundle
from streams.fndclip.serving import PublishedModel, publish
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


def test_the_layout_of_the_manifest_does_not_change_the_version(bundle, starter):
    edit(bundle, lambda manifest: None)
    assert read_bundle(bundle).version == starter.version
