"""Triton's client, as the settings describe it."""

from streams.fndclip.triton import TritonModel
from streams.settings import Settings


def open_triton(settings: Settings) -> TritonModel:
    return TritonModel(settings.triton_url)
