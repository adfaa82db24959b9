"""Settings of how posts are read."""

from streams.core.fields import Frozen


class InputSettings(Frozen):
    pass
