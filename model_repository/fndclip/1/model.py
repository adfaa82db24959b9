"""Triton's entry to FND-CLIP. It only unpacks requests: the model is the one that `factstream label` runs."""

import json
from typing import Any

import numpy as np
import triton_python_backend_utils as triton

from streams.cli.logs import configure_logs
from streams.cli.wiring.screen import published_model
from streams.fndclip.serving import guarded
from streams.fndclip.triton import decode_request, encode_answer
from streams.settings import load_settings


class TritonPythonModel:
    def initialize(self, arguments: dict[str, str]) -> None:
        if not np.__version__.startswith("1."):
            raise RuntimeError("under numpy 2, Triton's Python backend silently corrupts its inputs")
        configure_logs()
        settings = load_settings()
        if engine := json.loads(arguments["model_config"]).get("parameters", {}).get("engine"):
            settings = settings.model_copy(update={"engine": engine["string_value"]})
        self._model = guarded(published_model(settings), settings.home)

    def execute(self, requests: list[Any]) -> list[Any]:
        contents = [
            decode_request(_input(request, "TEXT"), _input(request, "IMAGES")) for request in requests
        ]
        return [
            triton.InferenceResponse([triton.Tensor("SCORE", encode_answer(score))])
            for score in self._model.score(contents)
        ]


def _input(request: Any, name: str) -> Any:
    return triton.get_input_tensor_by_name(request, name).as_numpy()
