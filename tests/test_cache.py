"""Each test damages a copy of the cache, and never the cache itself."""

import os
import shutil

import pytest

from streams.cache import built_once, cache_folder
from streams.checksums import CHECKSUMS
from streams.fndclip import serving
from streams.fndclip.bundle import STARTER, read_bundle


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    def move_the_cache():
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        assert cache_folder().is_relative_to(tmp_path)
        return cache_folder()

    return move_the_cache


def cut(file):
    os.truncate(file, file.stat().st_size // 2)


@pytest.mark.parametrize("damage", [cut, os.unlink, lambda file: file.write_text("weighty")])
def test_a_folder_is_built_again_only_if_it_is_damaged(scratch, damage):
    scratch()
    builds = []

    def build(folder):
        builds.append((folder / "file").write_text("weights"))

    built_once("part", build)
    damage(built_once("part", build) / "file")
    assert len(builds) == 1
    assert (built_once("part", build) / "file").read_text() == "weights"


def test_an_earlier_releases_engine_is_kept_if_it_is_whole_and_built_again_if_it_is_cut(scratch):
    bundle, shared = read_bundle(STARTER), cache_folder()
    serving.tested_scorer(bundle, "int8")
    cache = scratch()
    for part in ("fndclip", "preprocess"):
        unwanted = shutil.ignore_patterns(CHECKSUMS, "*.lock", "*.draft", "head-*")
        shutil.copytree(shared / part, cache / part, ignore=unwanted, copy_function=os.symlink)
    links = [file for file in cache.rglob("*") if file.is_symlink()]
    serving.tested_scorer(bundle, "int8")
    [head] = cache.glob("fndclip/head-*/graph.onnx")
    size = head.stat().st_size

    (head.parent / CHECKSUMS).unlink()
    cut(head)
    serving.tested_scorer(bundle, "int8")
    assert head.stat().st_size == size
    assert all(link.is_symlink() for link in links)
