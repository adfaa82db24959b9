"""Triton on this machine: the real server, from NVIDIA's wheel, on `model_repository/`."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

import structlog

from streams.cache import built_once
from streams.core.failures import Refusal
from streams.local import conda
from streams.local.process import LOOPBACK, Service

# The wheel's Python backend corrupts tensors under numpy 2, and numpy 1 ends at Python 3.12.
_PYTHON, _WHEEL, _NUMPY = "3.12", "0.7.0", "1.26.4"
_SERVER = Path("wheel/pytriton/tritonserver")
_OTHERWISE = "to do without Triton, set FACTSTREAM_SERVE_MODEL=worker"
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
    folder = fetch_triton()
    options = {
        "model-repository": MODEL_REPOSITORY,
        "backend-directory": folder / _SERVER / "backends",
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
    libraries = os.environ.get("LD_LIBRARY_PATH", "")
    own_libraries = [folder / "wheel/nvidia_pytriton.libs", folder / "python/lib"]
    model = ["env", f"LD_LIBRARY_PATH={libraries}", sys.executable, "-P", "-m", "streams.app.model_process"]
    environment = {
        # The backend's own interpreter takes its packages from the first Python on the path.
        "PATH": f"{folder / 'python/bin'}:{os.environ.get('PATH', '')}",
        "LD_LIBRARY_PATH": ":".join(filter(None, [*map(str, own_libraries), libraries])),
        "PYTHONUTF8": "1",
        "MODEL_COMMAND": shlex.join(model),
    }
    arguments = [f"--{name}" if value is None else f"--{name}={value}" for name, value in options.items()]
    return Service(
        "Triton",
        [folder / _SERVER / "bin/tritonserver", *arguments],
        is_ready=lambda: failure() is None,
        log=log_file,
        environment=environment,
        # Triton never restarts its Python backend.
        is_broken=lambda: "is not healthy" in (failure() or ""),
    )


def fetch_triton() -> Path:
    """The folder with the server, and the Python that its backend needs."""
    if sys.platform != "linux":
        raise Refusal(f"Triton needs Linux; {_OTHERWISE}")
    return built_once(f"triton-{_WHEEL}-python-{_PYTHON}", _fetch)


def _fetch(folder: Path) -> None:
    structlog.get_logger().info(f"fetching Triton from PyPI, and Python {_PYTHON} for it from conda-forge")
    conda.install([f"python={_PYTHON}", "pip"], folder / "python", _OTHERWISE)
    pip: list[str | Path] = [
        folder / "python/bin/python",
        "-I",
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
    ]
    for wanted in [f"numpy=={_NUMPY}"], [f"nvidia-pytriton=={_WHEEL}", f"--target={folder / 'wheel'}"]:
        if (done := subprocess.run([*pip, *wanted], capture_output=True, text=True)).returncode:
            raise Refusal(f"could not fetch {wanted[0]}: {done.stderr.strip()[-300:]}; {_OTHERWISE}")
    stubs = folder / _SERVER / "python_backend_stubs"
    shutil.copy(stubs / _PYTHON / "triton_python_backend_stub", folder / _SERVER / "backends/python")
    shutil.rmtree(stubs)
