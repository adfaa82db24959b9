"""Runs an exported graph. Needs no torch."""

from pathlib import Path
from typing import Any

import onnxruntime
from numpy.typing import NDArray

from streams.hub import loading


class Session:
    """Safe to call from several threads, and one thread a call is the quickest way to use many cores."""

    def __init__(self, path: Path, threads: int = 1) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Shapes vary from call to call, so an arena would only grow.
        options.enable_cpu_mem_arena = False
        with loading("engine", path):
            self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self._inputs = [node.name for node in self._session.get_inputs()]

    def __call__(self, *inputs: NDArray[Any]) -> list[NDArray[Any]]:
        outputs: list[NDArray[Any]] = self._session.run(None, dict(zip(self._inputs, inputs, strict=True)))
        return outputs
