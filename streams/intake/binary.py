"""Tells a picture or another binary file from text, by how it begins."""

import codecs
import re
from pathlib import Path

_SIGNATURES = {
    "a picture": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF.{4}WEBP|BM.{4}\0{4}|II\*\0|MM\0\*"
    rb"|.{4}ftyp(hei|avi|mif)",
    "a PDF": rb"%PDF",
    "a workbook or a word processor's file": rb"PK\x03\x04.*(\[Content_Types]|xl/|word/|opendocument)"
    rb"|\xd0\xcf\x11\xe0|\{\\rtf",
    # gzip, zip, Zstandard, bzip2 and xz.
    "compressed": rb"\x1f\x8b|PK\x03\x04|\x28\xb5\x2f\xfd|BZh\d1AY|\xfd7zXZ",
    "a Parquet file": rb"PAR1\x15",
}
_NOT_IN_TEXT = re.compile(rb"[\x01-\x08\x0e-\x1a\x1c-\x1f]")
_STRAY_CONTROLS = 2


def binary_kind(path: Path, start: bytes) -> str | None:
    """Words that follow "the file is", such as `a picture`. None for text."""
    if path.suffix.lower() == ".svg":
        return "a picture"
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            return kind
    # A damaged record must cost no other, and a log that was rotated may begin with zeros.
    line = start.lstrip(b"\0" + codecs.BOM_UTF8).lstrip().partition(b"\n")[0].partition(b"\r")[0]
    if line.startswith((b"{", b"[", codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return None
    return "binary" if b"\0" in line or len(_NOT_IN_TEXT.findall(line)) > _STRAY_CONTROLS else None
