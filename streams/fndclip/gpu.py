"""Checks that a GPU that was asked for can be used. torch would fall back to the CPU, and say nothing."""

from streams.core.failures import Refusal
from streams.fndclip.engines.interface import EngineName


def check_gpu(engine: EngineName, is_required: bool = False) -> None:
    """The `half` engine always needs one."""
    if engine != "half" and not is_required:
        return
    if engine == "int8":
        raise Refusal("require_gpu is set, but the int8 engine runs on the CPU; set engine to torch or half")
    import torch

    try:
        # Only running something shows a driver that is too old, or a device that torch has no code for.
        torch.ones(1, device="cuda").add(1).item()
    except (AssertionError, RuntimeError) as error:  # A build without CUDA raises the first.
        asker = "the half engine needs a GPU" if engine == "half" else "require_gpu is set"
        cause = str(error).strip().partition("\n")[0]
        raise Refusal(f"{asker}, but no CUDA device can be used: {cause}") from None
