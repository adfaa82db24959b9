"""The two teachers: an endpoint's model, and one on this machine."""

import asyncio
import json
from collections.abc import Callable, Sequence
from itertools import batched
from typing import Protocol

from streams.core.fields import digest
from streams.hub import exact_name, fingerprint
from streams.mmidr.chat_model import ChatModel, load_model
from streams.mmidr.context import OPENING, PROMPTS, Explanation, Label, PostContext
from streams.ragar.budget import Budget
from streams.ragar.endpoint.chat import Chat, Rejected
from streams.ragar.endpoint.replies import ShortText, StrictReply
from streams.ragar.reasoner import Abstention

_TASK = f"{PROMPTS['task']} {PROMPTS['teacher']}"
_LONGEST_REASON = 400
_CALLS_AT_ONCE, _BATCH = 4, 16

TeacherInput = tuple[PostContext, Label]
OnExplained = Callable[[TeacherInput, Explanation], None]


class Teacher(Protocol):
    name: str
    """The model, and a hash of whatever else can change its answers."""

    async def explain(self, asked: Sequence[TeacherInput], keep: OnExplained) -> None:
        """Calls `keep` with each explanation as it comes. An unusable one is empty.

        Raises `Abstention` when the budget runs out, or `Outage`, after keeping all that it has.
        """


class Explained(StrictReply):
    label: Label
    because: ShortText


class EndpointTeacher:
    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        options = json.dumps(chat.options, sort_keys=True)
        self.name = f"{chat.options['model']}@{digest(options, PROMPTS.version)[:8]}"

    async def explain(self, asked: Sequence[TeacherInput], keep: OnExplained) -> None:
        remaining = iter(asked)

        async def work() -> None:
            for one in remaining:
                if explanation := await self._ask(*one):
                    keep(one, explanation)

        # One worker's failure must not cancel the others' calls, which are paid for.
        for failure in await asyncio.gather(*(work() for _ in range(_CALLS_AT_ONCE)), return_exceptions=True):
            if failure:
                raise failure

    async def _ask(self, context: PostContext, label: Label) -> Explanation | None:
        prompt = f"{_TASK}\n{PROMPTS['endpoint']}"
        try:
            reply = await self._chat.ask(prompt, context.fields | {"label": label}, Explained)
        except Rejected:
            return None
        except Abstention as abstention:
            if abstention.reason == "over_budget":
                raise
            return Explanation(label, "")
        because = " ".join(reply.because.split()).removeprefix(f"{OPENING} {reply.label} ")
        return Explanation(label, because.removeprefix("because ")[:_LONGEST_REASON] * (reply.label == label))


class LocalTeacher:
    def __init__(self, model: str, threads: int, budget: Budget) -> None:
        self._model, self._threads, self._budget = model, threads, budget
        self.name = f"{exact_name(model)}@{digest(fingerprint(model), PROMPTS.version)[:8]}"

    async def explain(self, asked: Sequence[TeacherInput], keep: OnExplained) -> None:
        teacher = load_teacher(self._model, self._threads)
        for batch in batched(asked, _BATCH):
            await asyncio.sleep(0)  # Lets Ctrl-C in, between batches.
            paid = []
            try:
                for one in batch:
                    async with self._budget.call():
                        paid.append(one)
            finally:
                explanations = teacher.explanations(
                    [context for context, _ in paid], [label for _, label in paid]
                )
                for one, explanation in zip(paid, explanations, strict=True):
                    keep(one, explanation)


def load_teacher(model: str, threads: int) -> ChatModel:
    """A model small enough to run here keeps to the form only if it is shown examples."""
    lines = filter(None, PROMPTS["examples"].splitlines())
    shown = [{"role": "assistant" if line.startswith(OPENING) else "user", "content": line} for line in lines]
    return ChatModel(*load_model(model, "auto"), [{"role": "system", "content": _TASK}, *shown], threads)
