"""`factstream distill`"""

from pathlib import Path
from typing import Annotated

import typer

from streams.cli.arguments import Format


def distill(
    posts: Annotated[Path, typer.Argument(help="Posts with a `label`: fake or real.", show_default=False)],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where to write the student, or resume.", show_default=False)
    ],
    valid: Annotated[
        Path | None, typer.Option(metavar="POSTS", help="Posts to score it on. By default 15%, by `group`.")
    ] = None,
    epochs: Annotated[int, typer.Option(min=1, help="Passes over the rationales.")] = 1,
    seed: Annotated[int, typer.Option(min=0, max=2**32)] = 0,
    format: Format = None,
) -> None:
    """Have a teacher explain labelled posts, and train a small student to do the same (MMIDR).

    Example: factstream distill decisions.jsonl --out my-student
    """
    from streams.app.mmidr import Distiller
    from streams.cli.output import Problems, print_figures
    from streams.hub import exact_name
    from streams.mmidr.training import Recipe
    from streams.settings import load_settings

    settings, problems = load_settings(), Problems()
    folder = Path(settings.student_base)  # Workers must find it from wherever they start.
    base = str(folder.resolve()) if folder.is_dir() else exact_name(settings.student_base)
    recipe = Recipe(base=base, epochs=epochs, seed=seed)
    print_figures(Distiller(settings, out, format, problems.add).distill(posts, valid, recipe))
    problems.exit_if_any()
