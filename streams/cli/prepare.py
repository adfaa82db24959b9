"""`factstream prepare`"""

from typing import Annotated, Literal

import typer


def prepare(
    only: Annotated[
        Literal["kafka", "models", "screen", "evidence", "verifier"] | None,
        typer.Argument(help="`kafka` includes Triton, and `models` is all the rest.", show_default=False),
    ] = None,
) -> None:
    """Download the servers and the models, and build the engines. Otherwise each comes when first needed.

    Example: factstream prepare models
    """
    from streams.app import evidence, models, verifier
    from streams.local.kafka import kafka_command
    from streams.local.triton import fetch_triton
    from streams.settings import load_settings

    settings = load_settings()
    if only in {None, "kafka"}:
        kafka_command()
        if settings.serve_model == "triton":
            fetch_triton()
    parts = {"screen": models.published_model, "evidence": evidence.prepare, "verifier": verifier.prepare}
    for name, load in parts.items():
        if only in {None, "models", name}:
            load(settings)
    if settings.student and only in {None, "models", "verifier"}:
        from streams.mmidr.student import load_student
        from streams.vision.caption import download_captioner

        # Loading fetches its base model.
        student = load_student(settings.student.expanduser(), settings.writer_threads)
        if settings.captions and student.manifest.captioner:
            download_captioner(student.manifest.captioner)
