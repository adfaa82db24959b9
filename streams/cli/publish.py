"""`factstream publish`"""

from pathlib import Path
from typing import Annotated

import typer


def publish(
    bundle: Annotated[
        Path, typer.Argument(metavar="DIR", help="A model bundle, or the word `starter`.", show_default=False)
    ],
) -> None:
    """Try a bundle, build its engine, and make it the one that every Triton with this home serves.

    Example: factstream publish my-model
    """
    from streams.app.models import bundle_folder, model_store
    from streams.cli.output import print_figures
    from streams.fndclip import serving
    from streams.settings import load_settings

    settings = load_settings()
    versions = model_store(settings)
    previous = versions.current()
    published = serving.publish(bundle_folder(bundle), versions, settings.engine)
    threshold = published.manifest.threshold
    print_figures(
        {"model": published.version, "threshold": threshold, "previous": str(previous or "starter")}
    )
