"""Finds a Java that can run Kafka, or fetches one."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import structlog

from streams.cache import built_once
from streams.local import conda

_OLDEST = 17
_FETCHED = 25
_JAVA = "lib/jvm/bin/java"

log = structlog.get_logger()


def find_java() -> Path:
    if (installed := shutil.which("java")) and _version(installed) >= _OLDEST:
        return Path(installed)
    return built_once(f"openjdk-{_FETCHED}", _fetch, _check) / _JAVA


def _check(folder: Path) -> None:
    subprocess.run([folder / _JAVA, "-version"], capture_output=True, check=True)


def _version(java: str) -> int:
    banner = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
    return int(found[1]) if (found := re.search(r'version "(\d+)', banner)) else 0


def _fetch(folder: Path) -> None:
    log.info(f"Kafka needs Java {_OLDEST} or later; fetching OpenJDK {_FETCHED} from conda-forge")
    by_hand = (
        "brew install --cask temurin"
        if sys.platform == "darwin"
        else "sudo apt-get install default-jre-headless"
    )
    # The other sixty packages are for drawing windows.
    conda.install(
        [f"openjdk={_FETCHED}"], folder, f"install Java with: {by_hand}", only={"openjdk", "libzlib"}
    )
