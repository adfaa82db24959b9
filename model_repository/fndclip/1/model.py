"""Triton's entry to FND-CLIP. It passes each batch to a model process of its own.

Triton's Python backend needs Python 3.12 and numpy 1, so this file imports nothing of factstream. The other
end is streams/app/model_process.py.
"""

import json
import os
import shlex
import subprocess
from multiprocessing import Pipe
from typing import Any

import numpy as np
import triton_python_backend_utils as triton


class TritonPythonModel:
    def initialize(self, arguments: dict[str, str]) -> None:
        if not np.__version__.startswith("1."):
            raise RuntimeError("under numpy 2, Triton's Python backend silently corrupts its inputs")
        self._environment = dict(os.environ)
        if engine := json.loads(arguments["model_config"]).get("parameters", {}).get("engine"):
            self._environment["FACTSTREAM_ENGINE"] = engine["string_value"]
        self._start()

    def execute(self, requests: list[Any]) -> list[Any]:
        """If the model process dies, this batch fails, and the next starts another."""
        if self._process.poll() is not None:
            self._start()
        posts = [
            (_input(request, "TEXT").item(), _input(request, "IMAGES")[0].tolist()) for request in requests
        ]
        return [
            triton.InferenceResponse([triton.Tensor("SCORE", np.array([[answer]], dtype=object))])
            for answer in self._ask(posts)
        ]

    def finalize(self) -> None:
        self._connection.close()
        self._process.wait()

    def _start(self) -> None:
        command = shlex.split(os.environ.get("MODEL_COMMAND", "factstream-model"))
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(command, stdin=theirs.fileno(), env=self._environment)
        self._ask([])  # It answers once the model has loaded.

    def _ask(self, posts: list[tuple[bytes, list[bytes]]]) -> list[bytes]:
        try:
            self._connection.send(posts)
            answers: list[bytes] | str = self._connection.recv()
        except (EOFError, OSError):
            answers = f"the model process ended with {self._process.wait()}; Triton's log has the cause"
        if isinstance(answers, str):
            raise triton.TritonModelException(answers)
        return answers


def _input(request: Any, name: str) -> Any:
    return triton.get_input_tensor_by_name(request, name).as_numpy()
