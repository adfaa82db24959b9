"""A student's folder: a LoRA adapter in peft's own format, and a manifest that says how it was made."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from peft import PeftModel
from pydantic import ValidationError

from streams.core.failures import Refusal, describe
from streams.core.fields import Frozen, digest
from streams.hub import exact_name
from streams.mmidr.chat_model import ChatModel, load_model
from streams.mmidr.context import Explanation, PostContext
from streams.mmidr.template import Messages
from streams.mmidr.training import Recipe

MANIFEST = "student.json"
_CONFIG, _WEIGHTS = "adapter_config.json", "adapter_model.safetensors"


class StudentManifest(Frozen):
    schema_version: Literal[1] = 1
    version: str = ""
    """A hash of the adapter's weights."""
    recipe: Recipe
    teacher: str
    rationales: Literal["model-written"] = "model-written"
    prompt: Messages
    """What comes before each post. It is stored, so that a later release asks as this student was asked."""
    captioner: str | None


@dataclass(frozen=True)
class Student:
    manifest: StudentManifest
    model: ChatModel

    @property
    def name(self) -> str:
        return f"{exact_name(self.manifest.recipe.base)}@{self.manifest.version}"

    def explanation(self, context: PostContext) -> Explanation:
        return self.model.explanations([context])[0]


def save_student(trained: Any, manifest: StudentManifest, folder: Path) -> None:
    """An earlier student stays whole until the new one is written."""
    with tempfile.TemporaryDirectory(dir=folder) as name:
        draft = Path(name)
        trained.save_pretrained(draft, save_embedding_layers=False)
        named = manifest.model_copy(update={"version": _version(draft)})
        (draft / MANIFEST).write_text(named.model_dump_json(indent=2), "utf-8")
        for file in (_CONFIG, _WEIGHTS, MANIFEST):
            (draft / file).chmod(0o644)  # safetensors writes for its owner alone.
            (draft / file).replace(folder / file)


def load_student(folder: Path, threads: int) -> Student:
    manifest = _read_manifest(folder)
    network, tokenizer = load_model(manifest.recipe.base)
    try:
        merged = PeftModel.from_pretrained(network, folder).merge_and_unload()
    except (OSError, ValueError, RuntimeError) as error:
        raise Refusal(f"the adapter in {folder} does not fit {manifest.recipe.base}: {error}") from None
    return Student(manifest, ChatModel(merged, tokenizer, manifest.prompt, threads))


def _read_manifest(folder: Path) -> StudentManifest:
    try:
        written, version = json.loads((folder / MANIFEST).read_bytes()), _version(folder)
        manifest = StudentManifest.model_validate(written)
    except ValidationError as error:
        raise Refusal(f"{folder / MANIFEST} is damaged, or from a later release: {describe(error)}") from None
    except (OSError, ValueError) as error:
        raise Refusal(f"{folder} holds no student; make one with `factstream distill` ({error})") from None
    if version != manifest.version:
        raise Refusal(f"{folder / _WEIGHTS} is damaged, or is not the one that {MANIFEST} names")
    return manifest


def _version(folder: Path) -> str:
    return digest((folder / _WEIGHTS).read_bytes())[:12]
