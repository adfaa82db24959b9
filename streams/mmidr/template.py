"""A model's own chat format, as tokens."""

from typing import Any, get_args

from jinja2 import TemplateError

from streams.core.failures import Refusal
from streams.mmidr.context import OPENING, Label, PostContext
from streams.mmidr.packing import TokenIds

Messages = list[dict[str, str]]

_MAX_TOKENS = 512
_PLACEHOLDER = "\ue000"


class ChatTemplate:
    """A whole prompt is `start`, then `question`. The answer follows: a label's token, then the reason."""

    def __init__(self, tokenizer: Any, messages: Messages) -> None:
        self.tokenizer = tokenizer
        chat = [*messages, {"role": "user", "content": _PLACEHOLDER}]
        try:
            text = tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
        except (TemplateError, ValueError) as error:
            raise Refusal(f"{tokenizer.name_or_path} cannot take our chat prompt: {error}") from None
        self.start, self._turn = tokenizer(text.split(_PLACEHOLDER), add_special_tokens=False)["input_ids"]
        self.opening = self.plain(OPENING)
        self.labels: dict[Label, int] = {label: self.plain(f" {label}")[0] for label in get_args(Label)}
        if len(set(self.labels.values())) < len(self.labels):
            raise Refusal(
                f"{tokenizer.name_or_path} starts `fake` and `real` with one token; take another model"
            )
        self.end: int = tokenizer.eos_token_id

    def question(self, context: PostContext) -> TokenIds:
        return [*self.plain(context.message)[:_MAX_TOKENS], *self._turn, *self.opening]

    def explanation(self, label: Label, because: str = "") -> TokenIds:
        return [self.labels[label], *self.plain(f" because {because}".rstrip())]

    def plain(self, text: str) -> TokenIds:
        """Whatever the text spells, it gives no special token."""
        tokens: TokenIds = self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)
        return tokens
