"""How a student is trained."""

from streams.core.fields import Frozen


class Recipe(Frozen):
    """The paper's own recipe has no `label_epochs` and a `label_weight` of 1, and drops nothing."""

    base: str
    epochs: int = 1
    seed: int = 0
    label_epochs: int = 2
    """Passes over the labels alone, before the `epochs` with rationales."""
    label_weight: float = 10
    """What the label's token counts for in the loss of those `epochs`, where each other counts for 1."""
    drop_unsound: bool = True
