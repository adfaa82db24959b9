"""Finds a Java that can run Kafka, or fetches one."""

import asyncio
import re
import shutil
import subprocess
import sys
from pathlib import Path

import structlog

from streams.cache import built_once
from streams.core.failures import Refusal

_OLDEST = 17
_FETCHED = 21
_JAVA = "lib/jvm/bin/java"

log = structlog.get_logger()


def find_java() -> Path:
    if (installed := shutil.which("java")) and _version(installed) >= _OLDEST:
        return Path(installed)
    return built_once(f"openjdk-{_FETCHED}", lambda folder: asyncio.run(_fetch(folder)), _check) / _JAVA


def _check(folder: Path) -> None:
    subprocess.run([folder / _JAVA, "-version"], capture_output=True, check=True)


def _version(java: str) -> int:
    banner = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
    return int(found[1]) if (found := re.search(r'version "(\d+)', banner)) else 0


async def _fetch(folder: Path) -> None:
    import rattler

    log.info(f"Kafka needs Java {_OLDEST} or later; fetching OpenJDK {_FETCHED} from conda-forge")
    try:
        packages = await rattler.solve(
            ["conda-forge"], [f"openjdk={_FETCHED}"], virtual_packages=rattler.VirtualPackage.detect()
        )
        # The other sixty packages are for drawing windows.
        await rattler.install([p for p in packages if p.name.normalized in {"openjdk", "libzlib"}], folder)
    except Exception as error:  # rattler's errors share no other base.
        install = (
            "brew install --cask temurin"
            if sys.platform == "darwin"
            else "sudo apt-get install default-jre-headless"
        )
        raise Refusal(f"could not fetch Java ({type(error).__name__}); install it with: {install}") from error
