"""Arguments that several commands take."""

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
