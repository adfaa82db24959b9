"""The engine for CPUs: the torch module's int8 export, built once and cached. Running it needs no torch.

Each text and image runs alone, one to a core. Nothing is padded, no core waits for another, and a post's
risk is the same to the last bit whatever shares its batch.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import structlog
from numpy.typing import NDArray

from streams.cache import built_once
from streams.core.concurrency import thread_pool
from streams.core.fields import digest
from streams.fndclip.bundle import Bundle, Encoding
from streams.fndclip.engines.interface import ENGINE_VERSION, Features, HeadRunner
from streams.fndclip.preprocess import Pixels, Tokens
from streams.int8.session import Session

log = structlog.get_logger()


class Int8Encoders:
    batch_size = 64

    def __init__(self, encoding: Encoding) -> None:
        self._bert = _session("bert", encoding.bert.sha256, encoding)
        self._clip_text = _session("clip_text", encoding.clip.sha256, encoding)
        if encoding.resnet:
            ranges = json.dumps([encoding.resnet_side, encoding.resnet_ranges])
            self._resnet = _session("resnet", encoding.resnet.sha256 + ranges, encoding)
            self._clip_image = _session("clip_image", encoding.clip.sha256, encoding)

    def encode_texts(self, texts: Sequence[Tokens]) -> Features:
        bert = _run_each(self._bert, [_with_mask(text.bert) for text in texts])
        clip = _run_each(self._clip_text, [_with_mask(text.clip) for text in texts])
        return np.hstack([list(bert), list(clip)])

    def encode_images(self, images: Sequence[Pixels]) -> Features:
        clip = _run_each(self._clip_image, [[image.clip] for image in images])
        resnet = _run_each(self._resnet, [[image.resnet] for image in images])
        return np.hstack([list(resnet), list(clip)])


def int8_head(bundle: Bundle) -> HeadRunner:
    shape = bundle.manifest.architecture.model_dump_json()
    head = _session("head", digest(shape, bundle.weights), bundle)
    return lambda posts: thread_pool().map(lambda rows: head(*rows), posts)


def _with_mask(ids: list[int]) -> list[NDArray[Any]]:
    return [np.array(ids, np.int64), np.ones(len(ids), np.int64)]


def _run_each(session: Session, inputs: list[list[NDArray[Any]]]) -> Iterator[Features]:
    return thread_pool().map(lambda arrays: session(*(array[None] for array in arrays))[0][0], inputs)


def _session(part: str, identity: str, source: Encoding | Bundle) -> Session:
    def build(folder: Path) -> None:
        log.info("building the int8 engine; this happens once", part=part)
        from streams.fndclip.engines import int8_export

        export: Callable[[Encoding | Bundle, Path], None] = getattr(int8_export, f"export_{part}")
        export(source, folder / "graph.onnx")

    def load(folder: Path) -> Session:
        return Session(folder / "graph.onnx")

    return load(built_once(f"fndclip/{part}-{ENGINE_VERSION}-{digest(identity)}", build, check=load))
