"""Installs programs from conda-forge into a folder."""

import asyncio
from collections.abc import Collection
from pathlib import Path

from streams.core.failures import Refusal


def install(specs: list[str], folder: Path, otherwise: str, only: Collection[str] | None = None) -> None:
    """`only` names those to keep, of the packages needed. `otherwise` is what the user can do."""
    import rattler

    async def fetch() -> None:
        packages = await rattler.solve(
            ["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect()
        )
        kept = [each for each in packages if only is None or each.name.normalized in only]
        await rattler.install(kept, folder, show_progress=False)

    try:
        asyncio.run(fetch())
    except Exception as error:  # rattler's errors share no other base.
        raise Refusal(
            f"could not fetch {specs[0]} from conda-forge ({type(error).__name__}); {otherwise}"
        ) from error
