"""The operators' programs, and the Dockerfiles as far as they can be read without Docker."""

import json
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
DEPLOY, CHART = ROOT / "deploy", ROOT / "helm/factstream"


def needs(*programs):
    missing = ", ".join(program for program in programs if not shutil.which(program))
    return pytest.mark.skipif(bool(missing), reason=f"needs {missing}, which .ci/run installs")


def run(*command, stdin=None, ok=True, **options):
    result = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=600, **options)
    assert (result.returncode == 0) == ok, result.stdout + result.stderr
    return result.stdout if ok else result.stderr


@contextmanager
def serving(log, *command, **options):
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def helm_template(*files, values=None, release="factstream", ok=True):
    given = [f"--values={file}" for file in [*files, "-"]]
    command = ["helm", "template", release, CHART, "--namespace=moderation", *given]
    return run(*command, stdin=json.dumps(values or {}), ok=ok)


def render(*files, **options):
    """The chart's objects, by kind and name."""
    found = filter(None, yaml.safe_load_all(helm_template(*files, **options)))
    return {(each["kind"], each["metadata"]["name"]): each for each in found}


def of_kind(objects, *kinds):
    return [each for (kind, _), each in objects.items() if kind in kinds]


def pods(objects):
    """Each part's pod template."""
    specs = [each["spec"] for each in of_kind(objects, "Deployment", "Job")]
    specs += [each["spec"]["jobTemplate"]["spec"] for each in of_kind(objects, "CronJob")]
    return {s["template"]["metadata"]["labels"]["app.kubernetes.io/component"]: s["template"] for s in specs}


def instructions(image, keyword):
    """What follows each such keyword in the image's Dockerfile."""
    text = (DEPLOY / f"{image}.Dockerfile").read_text().replace("\\\n", " ")
    return re.findall(rf"^{keyword} (.*)", text, re.MULTILINE)


def image_variables(image):
    return dict(pair.split("=") for line in instructions(image, "ENV") for pair in line.split())


def entrypoint(image):
    return json.loads(*instructions(image, "ENTRYPOINT"))


def triton_options(arguments):
    """The image's options and these, for `triton_service`, which knows where the models are here."""
    pairs = [argument.removeprefix("--").partition("=") for argument in entrypoint("triton")[1:] + arguments]
    return {name: value or None for name, _, value in pairs if name != "model-repository"}
