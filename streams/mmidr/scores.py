"""How well a model labels and explains posts that it has not learnt from."""

from collections.abc import Sequence

from streams.core.intervals import wilson_interval
from streams.mmidr.chat_model import ChatModel
from streams.mmidr.examples import Example
from streams.mmidr.grounding import contradicts, is_grounded


def score(model: ChatModel, examples: Sequence[Example], rationales: int) -> dict[str, object]:
    """A label costs far less than a rationale, so only the first so many posts get one."""
    contexts = [example.context for example in examples]
    explanations = model.explanations(contexts[:rationales])
    labels = [explanation.label for explanation in explanations] + model.labels(contexts[rationales:])
    right = [label == example.label for label, example in zip(labels, examples, strict=True)]
    grounded = [is_grounded(it.because, context) for it, context in zip(explanations, contexts, strict=False)]
    return {
        "posts": len(examples),
        **share("accuracy", right),
        "majority": round(max(sum(it.fake == fake for it in examples) for fake in (0, 1)) / len(examples), 3),
        **share("grounded", grounded),
        **share("contradictory", [contradicts(explanation) for explanation in explanations]),
    }


def share(name: str, outcomes: Sequence[bool]) -> dict[str, object]:
    """With Wilson's 95% interval."""
    interval = tuple(round(end, 3) for end in wilson_interval(sum(outcomes), len(outcomes)))
    return {name: round(sum(outcomes) / len(outcomes), 3), f"{name}_interval": interval}
