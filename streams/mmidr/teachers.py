"""The two teachers: an endpoint's model, and one on this machine."""

import asyncio
import json
from collections.abc import Callable, Sequence
from typing import Protocol

from streams.core.fields import digest
from streams.evidence.encoders import fingerprint
from streams.mmidr.dossier import OPENING, PROMPTS, Answer, Dossier, Label
from streams.mmidr.writer import Writer, load_model
from streams.ragar.budget import Budget
from streams.ragar.endpoint.chat import Chat, Rejected
from streams.ragar.endpoint.replies import Line, Strict
from streams.ragar.reasoner import Abstention

_TASK = f"{PROMPTS['task']} {PROMPTS['teacher']}"
_LONGEST_REASON = 400
_CALLS_AT_ONCE, _BATCH = 4, 16

Asked = tuple[Dossier, Label]
Keep = Callable[[Asked, Answer], None]


class Teacher(Protocol):
    name: str
    """The model, and a hash of whatever else can change its answers."""

    async def explain(self, asked: Sequence[Asked], keep: Keep) -> None:
        """Hands over each answer as soon as it has it. One that was paid for, but is of no use, is empty.

        Raises `Abstention` if the budget runs out, or `Outage`, but only after it has handed over all it has.
        """


class Explained(Strict):
    label: Label
    because: Line


class EndpointTeacher:
    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        options = json.dumps(chat.options, sort_keys=True)
        self.name = f"{chat.options['model']}@{digest(options, PROMPTS.version)[:8]}"

    async def explain(self, asked: Sequence[Asked], keep: Keep) -> None:
        remaining = iter(asked)

        async def work() -> None:
            for one in remaining:
                if answer := await self._ask(*one):
                    keep(one, answer)

        # One worker's failure must not cancel the others' calls, which are paid for.
        for failure in await asyncio.gather(*(work() for _ in range(_CALLS_AT_ONCE)), return_exceptions=True):
            if failure:
                raise failure

    async def _ask(self, dossier: Dossier, label: Label) -> Answer | None:
        prompt = f"{_TASK}\n{PROMPTS['endpoint']}"
        try:
            reply = await self._chat.ask(prompt, dossier.fields | {"label": label}, Explained, matched=False)
        except Rejected:
            return None
        except Abstention as abstention:
            if abstention.reason == "over_budget":
                raise
            return Answer(label, "")
        because = " ".join(reply.because.split()).removeprefix(f"{OPENING} {reply.label} ")
        return Answer(label, because.removeprefix("because ")[:_LONGEST_REASON] * (reply.label == label))


class LocalTeacher:
    def __init__(self, model: str, threads: int, budget: Budget) -> None:
        self._model, self._threads, self._budget = model, threads, budget
        self.name = f"{model}@{digest(fingerprint(model), PROMPTS.version)[:8]}"

    async def explain(self, asked: Sequence[Asked], keep: Keep) -> None:
        writer = load_teacher(self._model, self._threads)
        for start in range(0, len(asked), _BATCH):
            await asyncio.sleep(0)  # Lets Ctrl-C in, between batches.
            paid = []
            try:
                for one in asked[start : start + _BATCH]:
                    async with self._budget.call(matched=False):
                        paid.append(one)
            finally:
                answers = writer.answers([dossier for dossier, _ in paid], [label for _, label in paid])
                for one, answer in zip(paid, answers, strict=True):
                    keep(one, answer)


def load_teacher(model: str, threads: int) -> Writer:
    """A model small enough to run here keeps to the form only if it is shown examples."""
    lines = filter(None, PROMPTS["examples"].splitlines())
    shown = [{"role": "assistant" if line.startswith(OPENING) else "user", "content": line} for line in lines]
    return Writer(*load_model(model, "auto"), [{"role": "system", "content": _TASK}, *shown], threads)
