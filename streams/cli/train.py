"""`factstream train`"""

from pathlib import Path
from typing import Annotated

import typer

from streams.cli.arguments import Format


def train(
    posts: Annotated[
        list[Path], typer.Argument(help="Posts with a `label`: fake or real.", show_default=False)
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the bundle.", show_default=False)],
    valid: Annotated[
        Path | None, typer.Option(metavar="POSTS", help="Validation posts. By default 15%, split by `group`.")
    ] = None,
    bert: Annotated[str | None, typer.Option(help="The text encoder, in place of the setting.")] = None,
    language: Annotated[
        list[str] | None,
        typer.Option(help="A language to score, such as en. By default the posts' main ones."),
    ] = None,
    notes: Annotated[
        typer.FileText | None, typer.Option(encoding="utf-8-sig", help="Markdown to put in the model card.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    format: Format = None,
) -> None:
    """Train FND-CLIP into a model bundle, and print its scores on the validation posts.

    Example: factstream train decisions.jsonl --out my-model
    """
    import asyncio

    from streams.app.models import check_writable
    from streams.app.posts import chosen_format
    from streams.cli.output import Problems, print_figures
    from streams.fndclip.gpu import check_gpu
    from streams.fndclip.training.dataset import Dataset
    from streams.fndclip.training.train import TrainOptions, train_bundle
    from streams.settings import load_settings

    settings, problems = load_settings(), Problems()
    check_writable(settings, out)
    check_gpu(settings.engine)
    options = TrainOptions(
        bert=bert or settings.bert_encoder,
        resnet=settings.resnet_encoder,
        clip=settings.clip_encoder,
        engine=settings.engine,
        languages=tuple(code.lower().split("-")[0] for code in language or ()),
        seed=seed,
        notes=notes.read() if notes else "",
    )
    reading = settings, chosen_format(settings, format), settings.private_posts != "unscored"
    datasets = Dataset(posts, *reading), Dataset([valid], *reading) if valid else None
    bundle, measures = asyncio.run(train_bundle(*datasets, options, out, problems.add))
    print_figures({"model": bundle.version, "languages": bundle.manifest.languages, **measures.model_dump()})
    problems.exit_if_any()
