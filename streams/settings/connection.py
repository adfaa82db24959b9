"""Settings of how Kafka and Triton are reached."""

from streams.core.fields import Frozen


class ConnectionSettings(Frozen):
    pass
