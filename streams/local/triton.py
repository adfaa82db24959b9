"""Triton on this machine: the real server, from NVIDIA's wheel, on `model_repository/`."""

import filecmp
import importlib.metadata
import os
import shutil
import sys
import sysconfig
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from streams.cache import built_once
from streams.core.failures import Refusal
from streams.core.fields import digest
from streams.local.process import LOOPBACK, Service

_PACKAGE = Path(__file__).parent.parent
# A wheel holds the repository inside the package; a checkout, beside it.
MODEL_REPOSITORY = next(
    folder for parent in (_PACKAGE, _PACKAGE.parent) if (folder := parent / "model_repository").is_dir()
)


def triton_service(
    port: int,
    metrics_port: int,
    log_file: Path,
    failure: Callable[[], str | None],
    overrides: Mapping[str, object] | None = None,
) -> Service:
    """`failure` runs an inference, and gives its error if it has one."""
    try:
        wheel = Path(str(importlib.metadata.distribution("nvidia-pytriton").locate_file("")))
    except importlib.metadata.PackageNotFoundError:
        raise Refusal(
            "Triton is not installed here, and needs Linux; set FACTSTREAM_SERVE_MODEL=worker"
        ) from None
    server = wheel / "pytriton/tritonserver"
    python = sysconfig.get_python_version()
    files = _backend_files(server, python)
    backends = built_once(
        f"triton-{python}-{digest(str(server))}",
        partial(_copy_backend, files),
        partial(_check_backend, files),
    )
    options = {
        "model-repository": MODEL_REPOSITORY,
        "backend-directory": backends,
        "grpc-address": LOOPBACK,
        "grpc-port": port,
        "allow-http": "false",
        "metrics-address": LOOPBACK,
        "metrics-port": metrics_port,
        "allow-gpu-metrics": "false",
        "disable-auto-complete-config": None,
        "exit-timeout-secs": 5,
        **(overrides or {}),
    }
    libraries = [wheel / "nvidia_pytriton.libs", Path(sys.base_prefix, "lib")]
    environment = {
        # The backend's own interpreter takes its packages from the first Python on the path.
        "PATH": f"{Path(sys.executable).parent}:{os.environ.get('PATH', '')}",
        "LD_LIBRARY_PATH": ":".join(filter(None, [*map(str, libraries), os.environ.get("LD_LIBRARY_PATH")])),
        "PYTHONUTF8": "1",
    }
    arguments = [f"--{name}" if value is None else f"--{name}={value}" for name, value in options.items()]
    return Service(
        "Triton",
        [server / "bin/tritonserver", *arguments],
        is_ready=lambda: failure() is None,
        log=log_file,
        environment=environment,
        # Triton never restarts a model process that has died.
        is_broken=lambda: "is not healthy" in (failure() or ""),
    )


def _backend_files(server: Path, python: str) -> dict[str, Path]:
    """The Python backend, with the stub for this version of Python."""
    stub = server / "python_backend_stubs" / python / "triton_python_backend_stub"
    return {file.name: file for file in [*(server / "backends/python").iterdir(), stub] if file.is_file()}


def _copy_backend(files: Mapping[str, Path], folder: Path) -> None:
    (folder / "python").mkdir()
    for file in files.values():
        shutil.copy(file, folder / "python")


def _check_backend(files: Mapping[str, Path], folder: Path) -> None:
    for name, file in files.items():
        if not filecmp.cmp(file, folder / "python" / name):
            raise ValueError(f"{name} is not the wheel's")
