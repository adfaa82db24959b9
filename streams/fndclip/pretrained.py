"""Pretrained encoders from the hub or a folder, checked against the bundle's hashes."""

import hashlib
from pathlib import Path
from typing import ClassVar, Self

from streams.core.failures import Refusal
from streams.core.fields import Frozen
from streams.hub import split_revision


class Pretrained(Frozen):
    FILES: ClassVar[tuple[str, ...]]
    """What is needed of it, the weights last. Only safetensors, which cannot hold code."""

    name: str
    """A repository on the model hub, or a folder."""
    revision: str | None
    sha256: str

    @classmethod
    def pin(cls, name: str) -> Self:
        """Records what `name` holds today."""
        name, revision = split_revision(name.removeprefix("hf-hub:"))
        weights = cls._weights(name, revision)
        if Path(name).is_dir():
            return cls(name=str(Path(name).resolve()), revision=None, sha256=_sha256(weights))
        return cls(name=name, revision=weights.parent.name, sha256=_sha256(weights))

    def fetch(self) -> Path:
        """The folder that holds its files."""
        weights = self._weights(self.name, self.revision)
        if _sha256(weights) != self.sha256:
            raise Refusal(
                f"the weights of {self.name} are not the ones that this model was trained with; "
                f"if {weights.resolve()} is a damaged download, delete it"
            )
        return weights.parent

    @classmethod
    def _weights(cls, name: str, revision: str | None) -> Path:
        *_, weights = (_file(name, revision, file) for file in cls.FILES)
        return weights


class PretrainedBert(Pretrained):
    FILES = ("config.json", "tokenizer.json", "model.safetensors")


class PretrainedResnet(Pretrained):
    FILES = ("config.json", "model.safetensors")


class PretrainedClip(Pretrained):
    FILES = ("open_clip_config.json", "tokenizer.json", "open_clip_model.safetensors")


def _file(name: str, revision: str | None, file: str) -> Path:
    if Path(name).is_dir():
        if not Path(name, file).is_file():
            raise Refusal(f"the encoder in {name} has no {file}")
        return Path(name, file)
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, file, revision=revision))
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise Refusal(f"{name} is not a folder, and the model hub did not give its {file}: {cause}") from None


def _sha256(path: Path) -> str:
    with path.open("rb") as weights:
        return hashlib.file_digest(weights, "sha256").hexdigest()
