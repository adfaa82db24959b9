"""Loads pretrained models from the model hub or a folder, and fixes which revision a name means."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from streams.core.failures import Refusal, Unusable
from streams.core.fields import digest

# What these names mean without a revision. Stored indexes, students and engines have them bare, so never
# change a line. To move a default to other weights, write `name@commit` where it is set.
COMMITS = {
    "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1": "1427fd652930e4ba29e8149678df786c240d8825",
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "google-bert/bert-base-uncased": "86b5e0934494bd15c9632b12f734a8a67f723594",
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": "31b70e2e869a7173562077fd711b654946d38674",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    "HuggingFaceTB/SmolVLM-256M-Instruct": "d039ab0d4b9311b617e8ffec1d06c8464364aeb3",
    "ibm-granite/granite-embedding-107m-multilingual": "d6cffd338414d6a1c1f5decfad5fec62eebc90d5",
    "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli": "b3546ea6b0346eb6f8d5d68b13c7dc6d0376b3d7",
    "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7": "b5113eb38ab63efdd7f280f8c144ea8b13f978ce",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/all-mpnet-base-v2": "e8c3b32edf5434bc2275fc9bab85f82640a19130",
    "timm/resnet50.a1_in1k": "767268603ca0cb0bfe326fa87277f19c419566ef",
    "timm/vit_base_patch32_clip_224.openai": "a6f597a30f7b82c51704746581f9a4e41421e878",
}
_COMMIT = re.compile("[0-9a-f]{40}")
_HUB_NAME = re.compile(r"(\w[\w.-]*(?:/[\w.-]+)?)(?:@(.+))?")


def from_pretrained(auto_class: str, name: str | Path, **options: object) -> Any:
    import transformers

    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    source, commit = resolve(str(name))
    return getattr(transformers, auto_class).from_pretrained(source, revision=commit, **options)


@contextmanager
def loading(what: str, name: str | Path) -> Iterator[None]:
    """A failure to load is never the post's fault, and may pass."""
    try:
        yield
    except Refusal:
        raise
    except Exception as error:  # The libraries' errors share no base class.
        cause = str(error).strip() or type(error).__name__
        raise Unusable("a model", f"cannot load the {what} {name}: {cause}") from error


def split_revision(name: str) -> tuple[str, str | None]:
    """The repository or folder, and the revision that follows an `@` or is in `COMMITS`."""
    if found := _on_the_hub(name):
        return found[1], found[2] or COMMITS.get(found[1])
    return name, None


@cache
def resolve(name: str) -> tuple[str, str | None]:
    """The repository and its commit, or else the folder and None.

    A branch means the commit that this machine first downloaded, so that a restart changes no weights.
    """
    source, revision = split_revision(name)
    if not _on_the_hub(name) or _COMMIT.fullmatch(revision or ""):
        return source, revision
    from huggingface_hub import hf_hub_download

    with loading("model", name):
        commit = _downloaded_commit(source, revision)
        return source, commit or Path(hf_hub_download(source, "config.json", revision=revision)).parent.name


def exact_name(name: str) -> str:
    """A name that means the same revision on every machine, and at any later time."""
    source, commit = resolve(name)
    return source if commit in {None, COMMITS.get(source)} else f"{source}@{commit}"


@cache
def fingerprint(name: str) -> str:
    """Identifies a model on the hub by its name and revision, and a folder by its weights."""
    weights = sorted(Path(name).glob("*.safetensors")) or sorted(Path(name).glob("*.bin"))
    return digest(*(path.read_bytes() for path in weights)) if weights else digest(exact_name(name))


def check_earlier_download(name: str) -> None:
    """Earlier releases built an engine from the main branch. Raises if that was another revision."""
    source, commit = resolve(name)
    if commit and (earlier := _downloaded_commit(source, "main")) not in {None, commit}:
        raise ValueError(f"it was built from the revision {earlier}")


def _on_the_hub(name: str) -> re.Match[str] | None:
    return None if Path(name).is_dir() else _HUB_NAME.fullmatch(name)


def _downloaded_commit(repository: str, revision: str | None) -> str | None:
    from huggingface_hub import try_to_load_from_cache

    file = try_to_load_from_cache(repository, "config.json", revision=revision)
    return Path(file).parent.name if isinstance(file, str) else None
