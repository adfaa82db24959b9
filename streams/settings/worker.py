"""Settings of how workers run."""

from streams.core.fields import Frozen


class WorkerSettings(Frozen):
    pass
