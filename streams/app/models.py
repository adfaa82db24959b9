"""Finds and opens model bundles."""

import os
from pathlib import Path

from streams.core.failures import Refusal
from streams.fndclip.bundle import CARD, MANIFEST, STARTER, Bundle, read_bundle
from streams.fndclip.gpu import check_gpu
from streams.fndclip.serving import (
    PublishedModel,
    published_folder,
    read_published,
)
from streams.settings import Settings
from streams.version_store import VersionStore


def model_store(settings: Settings) -> VersionStore:
    return VersionStore(settings.home / "models")


def chosen_bundle(settings: Settings, folder: Path | None) -> Bundle:
    """The bundle in `folder`, or else the published one, or else the starter."""
    if folder:
        return read_bundle(bundle_folder(folder))
    return read_published(published_folder(model_store(settings)))


def bundle_folder(folder: Path) -> Path:
    return STARTER if folder == Path("starter") and not folder.exists() else folder


def published_model(settings: Settings) -> PublishedModel:
    check_gpu(settings.engine, settings.require_gpu)
    return PublishedModel(model_store(settings), settings.engine)


def check_writable(settings: Settings, folder: Path) -> None:
    """Refuses a wrong folder before training starts."""
    if folder.resolve().is_relative_to(model_store(settings).folder.resolve()):
        raise Refusal(f"{folder} is published, and a published model never changes; write to another folder")
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise Refusal(f"cannot write to {folder}: {nearest} is not a folder that can be written to")
    if (folder / CARD).exists() and not (folder / MANIFEST).exists():
        raise Refusal(f"{folder} holds something other than a model bundle; write to another folder")
