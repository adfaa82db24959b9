"""Triton's entry to FND-CLIP."""

from streams.app.triton_backend import TritonPythonModel

__all__ = ["TritonPythonModel"]
