"""The model that Triton hosts. It only unpacks requests: the scorer is the one that `label` runs."""

import json
from typing import Any

import numpy as np
import triton_python_backend_utils as triton

from streams.app.logs import configure_logs
from streams.app.models import published_model
from streams.fndclip.serving import with_crash_guard
from streams.fndclip.triton import decode_request, encode_response
from streams.settings import load_settings


class TritonPythonModel:
    def initialize(self, arguments: dict[str, str]) -> None:
        if not np.__version__.startswith("1."):
            raise RuntimeError("under numpy 2, Triton's Python backend silently corrupts its inputs")
        configure_logs()
        settings = load_settings()
        if engine := json.loads(arguments["model_config"]).get("parameters", {}).get("engine"):
            settings = settings.model_copy(update={"engine": engine["string_value"]})
        self._model = with_crash_guard(published_model(settings), settings.home)

    def execute(self, requests: list[Any]) -> list[Any]:
        contents = [
            decode_request(_input(request, "TEXT"), _input(request, "IMAGES")) for request in requests
        ]
        return [
            triton.InferenceResponse([triton.Tensor("SCORE", encode_response(score))])
            for score in self._model.score(contents)
        ]


def _input(request: Any, name: str) -> Any:
    return triton.get_input_tensor_by_name(request, name).as_numpy()
