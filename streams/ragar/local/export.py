"""Exports an entailment model to int8. Nothing else of the local reasoner needs torch."""

from pathlib import Path
from unittest import mock

import onnx
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from streams.core.failures import Refusal
from streams.int8.export import quantize_linear_layers, to_onnx


class _Classifier(torch.nn.Module):
    """Gives the probabilities in one order, whatever the model's own."""

    def __init__(self, name: str) -> None:
        super().__init__()
        # Faust holds transformers at a release whose DeBERTa asks for TorchScript, which torch has dropped.
        with mock.patch("torch.jit.script", lambda function: function, create=True):
            self.model = AutoModelForSequenceClassification.from_pretrained(name, dtype=torch.float32)
        labels = [label.lower() for _, label in sorted(self.model.config.id2label.items())]
        if sorted(labels) != ["contradiction", "entailment", "neutral"]:
            raise ValueError("its labels are not entailment, neutral and contradiction")
        self.order = [labels.index("entailment"), labels.index("contradiction")]

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        probabilities: torch.Tensor = self.model(input_ids=tokens).logits.softmax(-1)
        return probabilities[0, self.order]


def export(name: str, folder: Path) -> None:
    try:
        module, tokenizer = _Classifier(name), AutoTokenizer.from_pretrained(name).backend_tokenizer
    except (OSError, ValueError) as error:
        raise Refusal(f"cannot load the judge {name}: {error}") from None
    tokenizer.save(str(folder / "tokenizer.json"))
    graph = to_onnx(module, [torch.full((1, 20), 5)], free_axes=[1])
    del module
    onnx.save(quantize_linear_layers(graph), folder / "model.onnx")
