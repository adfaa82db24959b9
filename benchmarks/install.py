"""Installs the last commit in new environments, outside the checkout, and streams the examples through each.

python -m benchmarks.install [--cpu-torch]

It installs a wheel, a git URL, and what each Dockerfile's install step does, with the first python3 on the
path. With --cpu-torch the workers' step gets torch from PyTorch's own index, as it does under Docker.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.deploy.tools import ROOT, instructions, run, serving, triton_options
from tests.stack import eventually, local_settings

# Runs NVIDIA's binary, from an environment that has it, on the packages and the models of the image.
_TRITON = """
import json, os, sys
from streams.local.triton import triton_service
triton = triton_service(int(sys.argv[1]), int(sys.argv[2]), None, None, json.loads(sys.argv[3]))
os.execve(triton.command[0], triton.command, os.environ | triton.environment | {"MODEL_COMMAND": sys.argv[4]})
"""


class Installation:
    """A new home with the examples' evidence, and settings for free ports."""

    def __init__(self, folder: Path, environment: Path) -> None:
        self.folder, self.command = folder, environment / "bin/factstream"
        shutil.copytree(ROOT / "examples", folder)
        self.variables = os.environ | local_settings(folder / "home") | {"PYTHONDONTWRITEBYTECODE": "1"}
        self.factstream("evidence", "add", "evidence.jsonl")

    def factstream(self, *arguments: str, **variables: str) -> str:
        return run(self.command, *arguments, env=self.variables | variables, cwd=self.folder)

    def labels(self, *arguments: str) -> set[tuple[str, str]]:
        events = map(json.loads, self.factstream(*arguments).splitlines())
        return {(event["post_id"], event["label"]) for event in events}

    @contextmanager
    def running(self, *command: str | Path, until: str, **variables: str):
        log = Path(tempfile.mkstemp(dir=self.folder)[1])
        with serving(log, *command, env=self.variables | variables, cwd=self.folder) as process:
            try:
                eventually(lambda: process.poll() is not None or until in log.read_text(), 600)
                assert process.poll() is None, log.read_text()
                yield
                assert process.poll() is None, log.read_text()
            finally:
                process.terminate()
                process.wait(90)


def install(environment: Path, requirement: str | Path) -> Path:
    run("uv", "venv", "--python=python3", environment)
    run("uv", "pip", "install", f"--python={environment}", requirement)
    return environment


def install_image(image: str, source: Path, environment: Path, **arguments: str) -> Path:
    (step,) = (step for step in instructions(image, "RUN") if "uv pip install" in step)
    step = re.sub(r"--mount=\S+", "", step).replace("/source", str(source))
    run("sh", "-c", step.replace("/opt/factstream", str(environment)), env=os.environ | arguments)
    return environment


def try_package(environment: Path) -> set[tuple[str, str]]:
    installation = Installation(environment.with_suffix(".trial"), environment)
    labels = installation.labels("label", "posts.jsonl")
    assert ("garlic", "refuted") in labels
    with installation.running(installation.command, "up", until="is ready"):
        assert installation.labels("send", "posts.jsonl", "--wait") == labels
    report(
        environment,
        f"{installation.factstream('--version').strip()}; label and send agree on {len(labels)} labels",
    )
    return labels


def try_images(workers: Path, triton: Path, whole: Path, source: Path, labels: set[tuple[str, str]]) -> None:
    installed = files_of(workers, triton)
    installation = Installation(workers.with_suffix(".trial"), workers)
    hub = os.environ.get("HF_HOME", Path.home() / ".cache/huggingface")
    installation.factstream(
        "prepare", "evidence", XDG_CACHE_HOME=str(installation.folder / "cache"), HF_HOME=str(hub)
    )
    installation.variables["HF_HUB_OFFLINE"] = "1"

    options = json.dumps(triton_options([]) | {"model-repository": str(source / "model_repository")})
    ports = [
        installation.variables[f"FACTSTREAM_TRITON_{name}"].split(":")[-1] for name in ("URL", "METRICS_PORT")
    ]
    serve = [whole / "bin/python", "-c", _TRITON, *ports, options, triton / "bin/factstream-model"]
    with installation.running(*serve, until="Started GRPC", FACTSTREAM_ENGINE="torch"):
        run(triton / "bin/factstream", "probe", env=installation.variables, cwd=installation.folder)
    with ExitStack() as stack:
        kafka = [whole / "bin/factstream", "up", "--services-only"]
        stack.enter_context(installation.running(*kafka, until="is ready", FACTSTREAM_SERVE_MODEL="worker"))
        stack.enter_context(installation.running(*serve, until="Started GRPC"))
        for name, words in {"screen": "working", "verify": "working", "queue": "is up to date"}.items():
            stack.enter_context(installation.running(installation.command, "worker", name, until=words))
        assert installation.labels("send", "posts.jsonl", "--wait") == labels
        assert ("garlic", "refuted") in installation.labels("queue")
    assert files_of(workers, triton) == installed, "something writes where an image is read-only"
    report(workers, "built engines, and gave the same labels with no model hub")
    report(triton, "served both engines")


def files_of(*environments: Path) -> set[Path]:
    return {path for each in environments for path in each.rglob("*") if "__pycache__" not in path.parts}


def report(environment: Path, outcome: str) -> None:
    python = run(environment / "bin/python", "--version").strip()
    names = [path.name for path in environment.glob("lib/*/site-packages/*.dist-info")]
    cuda = "with" if any(name.startswith("nvidia_cublas") for name in names) else "without"
    print(f"{environment.name}: {python}, {len(names)} packages, {cuda} CUDA: {outcome}", flush=True)


def main() -> None:
    os.environ["PATH"] += f":{ROOT / '.uv/bin'}"
    os.environ.pop("PYTHONPATH", None)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(["git", "clone", "--quiet", ROOT, source := folder / "source"], check=True)
        run("uv", "build", "--wheel", f"--out-dir={folder}", source)
        whole = install(folder / "wheel", *folder.glob("*.whl"))
        labels = try_package(whole)
        try_package(install(folder / "git", f"git+{source.as_uri()}"))
        torch = {"UV_TORCH_BACKEND": "cpu"} if "--cpu-torch" in sys.argv else {}
        workers = install_image("workers", source, folder / "workers", **torch)
        try_images(workers, install_image("triton", source, folder / "triton"), whole, source, labels)


if __name__ == "__main__":
    main()
