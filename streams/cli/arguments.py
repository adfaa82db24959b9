"""Arguments that several commands take."""

import getpass
import os
from pathlib import Path
from typing import Annotated, Literal

import typer

Posts = Annotated[
    Path, typer.Argument(help="JSON Lines, a JSON array or CSV; - for standard input.", show_default=False)
]
Format = Annotated[
    Literal["native", "jetstream", "mastodon"] | None,
    typer.Option(help="The shape of the records. By default the `format` or `mapping` setting."),
]
ModelFolder = Annotated[
    Path | None,
    typer.Option(
        "--model", metavar="DIR", help="A model bundle, or `starter`. By default the published one."
    ),
]
Moderator = Annotated[str | None, typer.Option(help="Who does this. By default, your user name.")]


def moderator_name(given: str | None) -> str:
    if given and len(given) > 256:
        raise typer.BadParameter("--moderator is at most 256 characters")
    try:
        return given or getpass.getuser()
    except KeyError, OSError:  # A container's user may have no name.
        return f"user {os.getuid()}"
