"""Opens an engine by its name. Imports are late, so that the int8 engine needs no torch."""

from streams.fndclip.bundle import Bundle, Encoding
from streams.fndclip.engines.interface import Encoders, EngineName, HeadRunner


def open_encoders(engine: EngineName, encoding: Encoding) -> Encoders:
    if engine == "int8":
        from streams.fndclip.engines.int8 import Int8Encoders

        return Int8Encoders(encoding)
    from streams.fndclip.network import Backbone

    if engine == "half":
        from streams.fndclip.engines.half import HalfEncoders

        return HalfEncoders(Backbone(encoding))
    from streams.fndclip.engines.torch import TorchEncoders

    return TorchEncoders(Backbone(encoding))


def open_head(engine: EngineName, bundle: Bundle) -> HeadRunner:
    if engine == "int8":
        from streams.fndclip.engines.int8 import int8_head

        return int8_head(bundle)
    from streams.fndclip.engines.torch import torch_head

    return torch_head(bundle)
