"""A model bundle: a folder with the trained weights and everything needed to use them. It holds no code."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, Field, ValidationError

from streams.core.failures import Refusal, describe
from streams.core.fields import Frozen, digest
from streams.fndclip.pretrained import PretrainedBert, PretrainedClip, PretrainedResnet

STARTER = Path(__file__).parent / "starter"
MANIFEST, WEIGHTS, CARD = "bundle.json", "head.safetensors", "README.md"


class Encoding(Frozen):
    """How posts become features."""

    bert: PretrainedBert
    clip: PretrainedClip
    resnet: PretrainedResnet | None
    """None if the training posts had no images. Such a model judges text alone."""
    resnet_side: int = Field(160, ge=32, le=1024)
    resnet_ranges: dict[str, tuple[float, float]] = Field(default_factory=dict)
    """The least and greatest value of each activation, for int8."""


class Architecture(Frozen):
    """The head's shape. The switches are for ablations; the paper's network has neither path."""

    bert_width: int = Field(gt=0, le=16384)
    resnet_width: int = Field(ge=0, le=16384)
    clip_width: int = Field(gt=0, le=16384)
    fusion_adjustment: bool = True
    modality_attention: bool = True
    linear_path: bool = True
    mismatch_path: bool = True

    @property
    def text_width(self) -> int:
        return self.bert_width + self.clip_width

    @property
    def image_width(self) -> int:
        return self.resnet_width + self.clip_width


class BundleManifest(Frozen):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    format_version: Literal[1] = 1
    threshold: float = Field(ge=0, le=1)
    languages: tuple[str, ...]
    architecture: Architecture
    encoding: Encoding


@dataclass(frozen=True)
class Bundle:
    manifest: BundleManifest
    weights: bytes
    card: str
    version: str
    """A hash of the manifest and the weights, so a new threshold is a new version."""


def read_bundle(folder: Path) -> Bundle:
    try:
        manifest, weights = (folder / MANIFEST).read_bytes(), (folder / WEIGHTS).read_bytes()
        card = (folder / CARD).read_text("utf-8")
        parsed = BundleManifest.model_validate_json(manifest)
    except ValidationError as error:
        raise Refusal(f"{folder / MANIFEST} is not valid: {describe(error)}") from None
    except (OSError, UnicodeDecodeError) as error:
        raise Refusal(f"{folder} is not a model bundle: {error}") from None
    # Hashing the JSON's content keeps the version when an editor or git changes its layout.
    content = json.dumps(json.loads(manifest), sort_keys=True)
    return Bundle(parsed, weights, card, version=digest(content, weights)[:16])


def write_bundle(folder: Path, manifest: BundleManifest, weights: bytes, card: str) -> Bundle:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / WEIGHTS).write_bytes(weights)
        (folder / CARD).write_text(card, "utf-8")
        (folder / MANIFEST).write_text(manifest.model_dump_json(indent=1) + "\n", "utf-8")
    except OSError as error:
        raise Refusal(f"cannot write the bundle to {folder}: {error.strerror}") from None
    return read_bundle(folder)
