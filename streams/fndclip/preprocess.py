"""Turns text into tokens and images into pixels, the same way for training and for serving."""

import json
import math
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tokenizers
from numpy.typing import NDArray
from PIL import Image, ImageOps

from streams.cache import built_once
from streams.core.fields import digest
from streams.fndclip.bundle import Encoding
from streams.int8.text_model import open_tokenizer
from streams.intake.decoding import decode
from streams.text.normalize import fndclip_text

PASSAGE_TOKENS = 128
MAX_PASSAGES = 16


@dataclass(frozen=True)
class Tokens:
    bert: list[int]
    clip: list[int]


@dataclass(frozen=True)
class Pixels:
    resnet: NDArray[np.uint8]
    clip: NDArray[np.uint8]


class Preprocessor:
    def __init__(self, encoding: Encoding) -> None:
        name = f"preprocess/{digest(encoding.bert.sha256, encoding.clip.sha256)}"
        folder = built_once(name, lambda folder: _copy_configuration(encoding, folder), _check_configuration)
        clip = json.loads((folder / "open_clip_config.json").read_bytes())["model_cfg"]
        self._bert, self._clip = open_tokenizer(folder / "bert.json"), open_tokenizer(folder / "clip.json")
        self._clip.enable_truncation(clip["text_cfg"]["context_length"])
        self._clip_side: int = clip["vision_cfg"]["image_size"]
        self._resnet_side = encoding.resnet_side
        self.clip_width: int = clip["embed_dim"]

    def passages(self, texts: Sequence[str]) -> list[list[str]]:
        """Each text in equal parts that are judged one by one. Of very many, some from start to end."""
        texts = list(map(fndclip_text, texts))
        return list(map(_split, texts, self._bert.encode_batch(texts, add_special_tokens=False)))

    def tokens(self, passages: Sequence[str]) -> list[Tokens]:
        encoded = (tokenizer.encode_batch_fast(list(passages)) for tokenizer in (self._bert, self._clip))
        return [Tokens(bert.ids, clip.ids) for bert, clip in zip(*encoded, strict=True)]

    def pixels(self, data: bytes) -> Pixels:
        """One decode and one central square serve both image encoders."""
        image = decode(data, self._clip_side, background="white")
        square = ImageOps.fit(image, (self._clip_side, self._clip_side))
        smaller = square.resize((self._resnet_side, self._resnet_side), Image.Resampling.BICUBIC)
        return Pixels(resnet=np.asarray(smaller), clip=np.asarray(square))


def _split(text: str, tokens: tokenizers.Encoding) -> list[str]:
    if (count := math.ceil(len(tokens) / PASSAGE_TOKENS)) <= 1:
        return [text] * count
    offsets = tokens.offsets
    cuts = [0, *(offsets[len(offsets) * part // count][0] for part in range(1, count)), len(text)]
    chosen = np.linspace(0, count - 1, min(count, MAX_PASSAGES)).round().astype(int)
    return [text[cuts[part] : cuts[part + 1]] for part in chosen]


def _check_configuration(folder: Path) -> None:
    for name in ("bert.json", "clip.json", "open_clip_config.json"):
        json.loads((folder / name).read_bytes())


def _copy_configuration(encoding: Encoding, folder: Path) -> None:
    bert, clip = encoding.bert.fetch(), encoding.clip.fetch()
    shutil.copyfile(bert / "tokenizer.json", folder / "bert.json")
    shutil.copyfile(clip / "tokenizer.json", folder / "clip.json")
    shutil.copyfile(clip / "open_clip_config.json", folder / "open_clip_config.json")
