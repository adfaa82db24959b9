"""A language model on this machine's CPU, which labels posts and says why. Teacher and student share it."""

import copy
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import accumulate
from typing import Any

import torch
from transformers import DynamicCache

from streams.core.failures import Refusal
from streams.hub import from_pretrained, loading
from streams.int8.torch_layers import quantize
from streams.mmidr.context import Explanation, Label, PostContext
from streams.mmidr.packing import SHARED, PackedSequence, TokenIds, packs
from streams.mmidr.template import ChatTemplate, Messages
from streams.text.sentences import sentences

_LONGEST_REASON = 48


def load_model(name: str, dtype: str = "float32") -> tuple[Any, Any]:
    """The network and the tokenizer of a chat model on the hub, or in a folder."""
    tokenizer = load_tokenizer(name)
    with loading("model", name):
        return from_pretrained("AutoModelForCausalLM", name, dtype=dtype), tokenizer


@cache
def load_tokenizer(name: str) -> Any:
    with loading("model", name):
        tokenizer = from_pretrained("AutoTokenizer", name)
    if not tokenizer.chat_template:
        raise Refusal(f"the model {name} has no chat template; name an instruction-tuned one")
    return tokenizer


class ChatModel:
    """Quantises the network in place. Decoding is greedy, so a result depends only on its post."""

    def __init__(self, network: Any, tokenizer: Any, messages: Messages, threads: int) -> None:
        quantize(network.eval(), threads)
        self._network, self._template = network, ChatTemplate(tokenizer, messages)
        self._start = PackedSequence(), DynamicCache()
        self._read(*self._start, {SHARED: self._template.start})

    def labels(self, contexts: Sequence[PostContext]) -> list[Label]:
        """The labels that `answers` would give, for a part of the cost."""
        questions = [self._template.question(context) for context in contexts]
        return [label for pack in packs(questions) for label in self._choose(*self._afresh(), pack)]

    def explanations(self, contexts: Sequence[PostContext], told: Sequence[Label] = ()) -> list[Explanation]:
        """If it is `told` the labels, it only explains them."""
        explanations: list[Explanation] = []
        for pack in packs([self._template.question(context) for context in contexts]):
            state = self._afresh()
            if told:
                labels = [told[row] for row in pack]
            else:
                labels, pack = self._choose(*state, pack), {row: [] for row in pack}
            begun = {
                row: pack[row] + self._template.explanation(it) for row, it in zip(pack, labels, strict=True)
            }
            explanations += map(Explanation, labels, self._write(*state, begun), strict=True)
        return explanations

    def _afresh(self) -> tuple[PackedSequence, Any]:
        return copy.deepcopy(self._start)

    def _choose(self, packed: PackedSequence, past: Any, rows: Mapping[int, TokenIds]) -> list[Label]:
        names, tokens = zip(*self._template.labels.items(), strict=True)
        return [names[best] for best in self._read(packed, past, rows)[:, list(tokens)].argmax(1)]

    def _write(self, packed: PackedSequence, past: Any, rows: Mapping[int, TokenIds]) -> list[str]:
        """Goes on with each row to the end of a sentence. One that finds no end gets an ellipsis."""
        written: dict[int, TokenIds] = {row: [] for row in rows}
        for _ in range(_LONGEST_REASON):
            for row, token in zip(rows, self._read(packed, past, rows).argmax(1).tolist(), strict=True):
                written[row].append(token)
            rows = {row: written[row][-1:] for row in rows if not self._has_ended(written[row])}
            if not rows:
                break
        return [
            "".join(self._sentences(tokens)[:1]).strip() + "…" * (row in rows)
            for row, tokens in written.items()
        ]

    def _has_ended(self, tokens: TokenIds) -> bool:
        return tokens[-1] == self._template.end or len(self._sentences(tokens)) > 1

    def _sentences(self, tokens: TokenIds) -> list[str]:
        return sentences(self._template.tokenizer.decode(tokens, skip_special_tokens=True).lstrip())

    @torch.no_grad()
    def _read(self, packed: PackedSequence, past: Any, rows: Mapping[int, TokenIds]) -> torch.Tensor:
        """The odds of each row's next token."""
        ends = torch.tensor(list(accumulate(map(len, rows.values())))) - 1
        output = self._network(**packed.extend(rows), past_key_values=past, logits_to_keep=ends)
        logits: torch.Tensor = output.logits[0]
        return logits
