"""The scripts that need a further OCR model. RapidOCR's own reads Latin, Chinese and Japanese."""

from typing import Literal

Script = Literal["arabic", "cyrillic", "devanagari", "greek", "korean", "tamil", "telugu", "thai"]
RAPIDOCR_NAMES = {"greek": "el", "tamil": "ta", "telugu": "te", "thai": "th"}
