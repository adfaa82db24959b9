"""A list of a folder's files and their checksums, by which damage to it is found."""

import json
import zlib
from pathlib import Path

CHECKSUMS = "checksums-1.json"
_CHUNK_BYTES = 2**20


def write_checksums(folder: Path) -> None:
    """Lock files and Python's bytecode are left out, because they come and go."""
    files = (file for file in folder.rglob("[!.]*") if file.is_file() and file.suffix != ".pyc")
    listed = {str(file.relative_to(folder)): _checksum(file) for file in files if file.name != CHECKSUMS}
    (folder / CHECKSUMS).write_text(json.dumps(listed, sort_keys=True), "ascii")


def damaged_files(folder: Path) -> list[str] | None:
    """Those that are changed or missing. None if there is no list, as in an earlier release's folder."""
    try:
        listed = dict(json.loads((folder / CHECKSUMS).read_bytes()))
    except (FileNotFoundError, ValueError):
        return None
    return [name for name, checksum in listed.items() if _checksum(folder / name) != checksum]


def _checksum(file: Path) -> int | None:
    """CRC-32 reads gigabytes a second, so every start can afford it."""
    checksum = 0
    try:
        with file.open("rb") as content:
            while chunk := content.read(_CHUNK_BYTES):
                checksum = zlib.crc32(chunk, checksum)
    except FileNotFoundError:  # Any other error may pass, so it does not count as damage.
        return None
    return checksum
