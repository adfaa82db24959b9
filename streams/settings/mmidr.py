"""Settings of distilling, and of the student."""

from streams.core.fields import Frozen


class MmidrSettings(Frozen):
    pass
