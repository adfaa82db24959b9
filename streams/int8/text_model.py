"""Exports a text model to int8 once, caches it, and runs it. Only the export needs torch.

Each text runs alone, so its result depends on no other. A new kind of model is a loader and a `Role`.
"""

import json
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import structlog
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from streams.cache import built_once
from streams.hub import check_earlier_download, fingerprint, from_pretrained, loading, resolve
from streams.int8.session import Session

Vector = NDArray[np.float32]
Loaded = tuple[Any, Callable[[Any], Any]]
"""A transformers model, and the function from its output to ours."""


@dataclass(frozen=True)
class Role:
    name: str
    folder: str
    """In the cache. Raise its number when the graph changes."""
    load: Callable[[str], Loaded]
    max_tokens: int = 256
    inputs: int = 2
    """Token ids and segment ids, or only the first."""
    lock: threading.Lock = field(default_factory=threading.Lock)


def _embedder(name: str) -> Loaded:
    """A text's unit vector, pooled as sentence-transformers trained it."""
    from torch.nn.functional import normalize
    from transformers.utils.hub import cached_file

    model = from_pretrained("AutoModel", name, attn_implementation="eager", dtype="float32")
    source, commit = resolve(name)
    pooling = json.loads(
        Path(str(cached_file(source, "1_Pooling/config.json", revision=commit))).read_bytes()
    )
    if pooling.get("pooling_mode_cls_token") or pooling.get("pooling_mode") == "cls":
        return model, lambda output: normalize(output.last_hidden_state[:, 0])
    return model, lambda output: normalize(output.last_hidden_state.mean(1))


def _reranker(name: str) -> Loaded:
    """A pair's logit, followed by hidden states."""
    model = _classifier(name, attn_implementation="eager")
    if model.config.num_labels != 1:
        raise ValueError("it is not a cross-encoder with one output")
    return model, lambda output: _with_states(output.logits[0], output)


def _judge(name: str) -> Loaded:
    """The log probabilities of entailment, contradiction and neither, followed by hidden states."""
    model = _classifier(name)
    labels = [label.lower() for _, label in sorted(model.config.id2label.items())]
    if sorted(labels) != ["contradiction", "entailment", "neutral"]:
        raise ValueError("its labels are not entailment, neutral and contradiction")
    order = [labels.index(label) for label in ("entailment", "contradiction", "neutral")]
    return model, lambda output: _with_states(output.logits.log_softmax(-1)[0, order], output)


def _with_states(scores: Any, output: Any) -> Any:
    """Adds the mean token of the last layer, and of the layer three quarters up. Fitted heads read them."""
    import torch

    layers = output.hidden_states
    return torch.cat([scores, layers[-1][0].mean(0), layers[(len(layers) - 1) * 3 // 4][0].mean(0)])


EMBEDDER = Role("embedder", "evidence/embedder-2", _embedder)
RERANKER = Role("reranker", "evidence/reranker-2", _reranker)
JUDGE = Role("judge", "verifier/judge-2", _judge, max_tokens=512, inputs=1)


class TextModel:
    def __init__(self, role: Role, folder: Path, threads: int) -> None:
        self._role, self._session = role, Session(folder / "model.onnx", threads)
        self._tokenizer = open_tokenizer(folder / "tokenizer.json")
        self._tokenizer.enable_truncation(role.max_tokens)

    def tokenize(self, text: str) -> Encoding:
        return self._tokenizer.encode(text, add_special_tokens=False)

    def __call__(self, text: str, other: str | None = None) -> Vector:
        encoded = self._tokenizer.encode(text, other)
        inputs = [np.array([encoded.ids]), np.array([encoded.type_ids])]
        return self._session(*inputs[: self._role.inputs])[0].squeeze()


def text_model(role: Role, name: str, threads: int = 1) -> TextModel:
    """The model with this name on the hub, or in this folder. It is loaded once."""
    with role.lock:
        return _load(role, name, threads)


def build(role: Role, name: str) -> Path:
    def check(folder: Path) -> None:
        check_earlier_download(name)
        TextModel(role, folder, threads=1)

    with loading(role.name, name):
        return built_once(f"{role.folder}-{fingerprint(name)}", partial(_export, role, name), check)


def open_tokenizer(path: Path) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(path))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True  # A post's "[SEP]" is only text.
    return tokenizer


@cache
def _load(role: Role, name: str, threads: int) -> TextModel:
    with loading(role.name, name):
        return TextModel(role, build(role, name), threads)


def _classifier(name: str, **options: str) -> Any:
    from unittest import mock

    # Faust holds transformers at a release whose DeBERTa asks for TorchScript, which torch has dropped.
    with mock.patch("torch.jit.script", lambda function: function, create=True):
        return from_pretrained(
            "AutoModelForSequenceClassification", name, dtype="float32", output_hidden_states=True, **options
        )


def _export(role: Role, name: str, folder: Path) -> None:
    structlog.get_logger().info(f"building the {role.name}, once", model=name)
    import onnx
    import torch

    from streams.int8.export import halve_vocabulary, quantize_linear_layers, to_onnx

    class Network(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model, self.output = role.load(name)

        def forward(self, tokens: torch.Tensor, segments: torch.Tensor | None = None) -> Any:
            return self.output(self.model(input_ids=tokens, token_type_ids=segments))

    network = Network()
    from_pretrained("AutoTokenizer", name).backend_tokenizer.save(str(folder / "tokenizer.json"))
    example = [torch.full((1, 20), 5), torch.zeros((1, 20), dtype=torch.int64)]
    graph = to_onnx(network, example[: role.inputs], free_axes=[1])
    del network
    onnx.save(quantize_linear_layers(halve_vocabulary(graph)), folder / "model.onnx")
