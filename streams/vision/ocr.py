"""Reads the words in an image, with the PP-OCR models that RapidOCR ships."""

import re
import threading
from functools import cache, lru_cache
from typing import Any

from PIL import ImageOps

from streams.intake.decoding import BadImage, decode

_SIDE, _LEAST_SIDE = 1024, 320
_CONFIDENCE = 0.8
_one_at_a_time = threading.Lock()


@lru_cache(32)  # The student reads what the verifier has just read.
def read_text(image: bytes) -> str:
    """One line for each block of text. Empty if there is none, or the image is damaged."""
    try:
        picture = decode(image, _SIDE)
    except BadImage:
        return ""
    picture.thumbnail((_SIDE, _SIDE))
    if min(picture.size) < 16:
        return ""
    # The detector enlarges a thin image until its short side is this long, so give it a margin instead.
    picture = ImageOps.expand(
        picture, tuple(max(_LEAST_SIDE - side, 0) // 2 for side in picture.size), "white"
    )
    with _one_at_a_time:
        found = _engine()(picture)
    if not getattr(found, "txts", None):
        return ""
    text, bottom = "", 0.0
    for line, box in zip(found.txts, found.boxes, strict=True):
        top, height = box[:, 1].min(), box[3, 1] - box[0, 1]
        text += ("\n" if top - bottom > 1.5 * height else " ") + line
        bottom = top + height
    return re.sub(" +", " ", text).strip()


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(
        params={
            "Global.log_level": "error",
            "Global.text_score": _CONFIDENCE,
            "Global.use_cls": False,
            "Det.limit_side_len": _LEAST_SIDE,
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,
        }
    )
