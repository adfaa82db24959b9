"""What a version of the evidence says about itself."""

from pathlib import Path

from pydantic import ValidationError

from streams.core.failures import Refusal
from streams.core.fields import Frozen

FORMAT = 2
MANIFEST = "manifest.json"


class Manifest(Frozen):
    format: int
    embedder: str
    lost: tuple[str, ...] = ()
    """The ids of records that damage took from an earlier version. While there are any, it is not served."""


def read_manifest(version: Path) -> Manifest | None:
    """None if it is damaged."""
    try:
        manifest = Manifest.model_validate_json((version / MANIFEST).read_bytes())
    except FileNotFoundError, ValidationError:
        return None
    if manifest.format > FORMAT:
        raise Refusal(f"a later release of factstream wrote the evidence in {version}; upgrade this one")
    return manifest
