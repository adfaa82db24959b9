"""How a student is trained."""

from streams.core.fields import Frozen


class Recipe(Frozen):
    """The paper's own recipe has a `label_weight` of 1, and drops nothing."""

    base: str
    epochs: int
    seed: int = 0
    label_weight: float = 10
    """What the label's token counts for in the loss, where each other token counts for 1."""
    drop_unsound: bool = True
