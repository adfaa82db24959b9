"""Reads the words in an image, with the PP-OCR models of RapidOCR."""

import math
import threading
from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files
from itertools import accumulate, batched
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from streams.cache import cache_folder
from streams.core.concurrency import cores, thread_pool
from streams.hub import loading
from streams.int8.session import Session
from streams.vision.layout import Line, text_of
from streams.vision.scripts import RAPIDOCR_NAMES, Script

FLAT_COLOUR = 16
"""An image whose shades differ by less is blank."""

_MOST_SPECKS = 20_000
_DETECTOR = "models/PP-OCRv6_det_small.onnx"
# Lines are found at this size, and read at full size.
_DETECTED_AREA, _DETECTED_SHORT_SIDE, _MOST_DETECTED_AREA = 600**2, 480, 1600**2
_TILE, _MARGIN, _STRIDE = 1024, 64, 32
_LETTERS_OF_A_TILE, _LEAST_LETTERS_OF_A_LINE = 100, 6
_WORTH_KEEPING, _SURE = 0.8, 0.93
# Unread words matter if they make a sentence, or are as large as a headline.
_LETTERS_OF_A_SENTENCE, _SHARE_OF_A_HEADLINE = 12, 0.03
# A tall image that is narrower than this has been scaled down too far to read.
_LEAST_WIDTH, _LONG_SIDE = 400, 1000
_loading = threading.Lock()


class Reading(NamedTuple):
    text: str = ""
    """One line for each paragraph, without a screenshot's names, times and counts."""
    is_whole: bool = True
    """False if sentences are there that were not read."""
    letters: int = 0
    """The work that it took, as a number of letters."""
    is_cut_short: bool = False
    """Whether lines were left out for lack of that work."""


def read_words(image: Image.Image, scripts: Sequence[Script], most_letters: int) -> Reading:
    """It waits for `thread_pool`, so it must not run there."""
    from rapidocr.utils.process_img import get_rotate_crop_image

    pixels = np.ascontiguousarray(np.asarray(image)[..., ::-1])
    boxes, tiles = _find_lines(image)
    # The largest first, so that small print cannot use up the limit.
    boxes.sort(key=lambda box: -_size_of(box)[1])
    letters = [round(2 * width / height) for width, height in map(_size_of, boxes)]
    spent = list(
        accumulate((max(n, _LEAST_LETTERS_OF_A_LINE) for n in letters), initial=tiles * _LETTERS_OF_A_TILE)
    )
    affordable = [box for box, total in zip(boxes, spent[1:], strict=True) if total <= most_letters]
    readings = _in_turns(lambda box: _read_line(get_rotate_crop_image(pixels, box), scripts), affordable)
    lines = []
    has_unread_words = is_cut_short = len(affordable) < len(boxes)
    for box, count, (text, confidence) in zip(boxes, letters, readings, strict=False):
        if confidence >= _WORTH_KEEPING:
            lines.append(Line(text, *box.min(0).tolist(), *box.max(0).tolist()))
        is_large = math.prod(_size_of(box)) >= _SHARE_OF_A_HEADLINE * image.width * image.height
        least = _LEAST_LETTERS_OF_A_LINE if is_large else _LETTERS_OF_A_SENTENCE
        has_unread_words |= confidence < _SURE and count >= least
    is_too_thin = image.width < _LEAST_WIDTH and image.height > _LONG_SIDE
    is_whole = not (has_unread_words or is_too_thin)
    return Reading(text_of(lines), is_whole, min(spent[-1], most_letters), is_cut_short)


def download_scripts(scripts: Sequence[Script]) -> None:
    for script in scripts:
        _recognizer(script)


def _find_lines(image: Image.Image) -> tuple[list[NDArray[np.float32]], int]:
    """Their corners, and the number of tiles. The tiles' maps are joined, so no line is cut at an edge."""
    from rapidocr.ch_ppocr_det.utils import DBPostProcess

    area = image.width * image.height
    wanted = max(math.sqrt(_DETECTED_AREA / area), _DETECTED_SHORT_SIDE / min(image.size))
    scale = min(wanted, math.sqrt(_MOST_DETECTED_AREA / area), 1)
    width, height = (max(round(side * scale / _STRIDE), 1) * _STRIDE for side in image.size)
    pixels = np.asarray(image.resize((width, height)))[..., ::-1].transpose(2, 0, 1)[None]
    with _loading:
        detector = _detector()
    is_text = np.zeros((1, 1, height, width), np.float32)
    corners = [(y, x) for y in range(0, height, _TILE) for x in range(0, width, _TILE)]
    for y, x in corners:
        top, left = max(y - _MARGIN, 0), max(x - _MARGIN, 0)
        tile = pixels[..., top : y + _TILE + _MARGIN, left : x + _TILE + _MARGIN]
        # In a blank tile, the detector finds thousands of specks.
        if np.ptp(tile, axis=(2, 3)).max() < FLAT_COLOUR:
            continue
        [[found]] = _in_turns(detector, [tile.astype(np.float32) / 127.5 - 1])
        is_text[..., y : y + _TILE, x : x + _TILE] = found[..., y - top :, x - left :][..., :_TILE, :_TILE]
    to_boxes = DBPostProcess(
        thresh=0.3, box_thresh=0.5, unclip_ratio=1.6, use_dilation=True, max_candidates=_MOST_SPECKS
    )
    boxes, _ = to_boxes(is_text, (image.height, image.width))
    return [box.astype(np.float32) for box in boxes], len(corners)


def _read_line(strip: NDArray[np.uint8], scripts: Sequence[Script]) -> tuple[str, float]:
    """The text and the confidence of the first model that is sure, or else of the surest."""
    best = ("", 0.0)
    for script in (None, *scripts):
        with _loading:
            recognizer = _recognizer(script)
        found = recognizer(strip)
        text = found.txts[0].strip() if found.txts else ""
        # A model skips the letters of a script that it does not know, and is sure of the few others.
        fills_the_line = len(text) >= max(0.5 * strip.shape[1] / strip.shape[0], 1)
        if fills_the_line and found.scores[0] > best[1]:
            best = text, found.scores[0]
        if best[1] >= _SURE:
            break
    return best


def _size_of(box: NDArray[np.float32]) -> tuple[float, float]:
    """A line's length and thickness, whichever way it runs."""
    thickness, length = sorted([math.dist(box[0], box[1]), math.dist(box[0], box[3])])
    return length, max(thickness, 1)


def _in_turns[T](work: Callable[[NDArray[Any]], T], items: Sequence[NDArray[Any]]) -> list[T]:
    """A few at a time, so that other images get their turn. That also bounds the models' memory."""
    return [done for few in batched(items, cores()) for done in thread_pool().map(work, few)]


@cache
def _detector() -> Session:
    return Session(Path(str(files("rapidocr") / _DETECTOR)))


@cache
def _recognizer(script: Script | None) -> Any:
    from rapidocr import LangRec, ModelType, OCRVersion, RapidOCR

    options: dict[str, object] = {
        "Global.log_level": "critical",
        "Global.use_det": False,
        "Global.use_cls": False,
        "Global.use_preprocess_img": False,
        "Rec.rec_img_shape": [3, 48, 96],
        "EngineConfig.onnxruntime.intra_op_num_threads": 1,
    }
    if script:
        options |= {
            "Global.model_root_dir": str(cache_folder() / "ocr"),
            "Rec.lang_type": LangRec(RAPIDOCR_NAMES.get(script, script)),
            "Rec.ocr_version": OCRVersion.PPOCRV5,
            "Rec.model_type": ModelType.MOBILE,
        }
    with loading("OCR model for", f"{script or 'Latin'} letters"):
        recognizer = RapidOCR(params=options)
        recognizer(np.zeros((48, 48, 3), np.uint8))  # It downloads and loads its model at the first call.
    return recognizer
