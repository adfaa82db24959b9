"""`factstream replay`"""

import re
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from streams.audit.replay import Selection
    from streams.cli.output import Problems
    from streams.settings import Settings

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def parse_time(text: str) -> datetime:
    from pydantic import TypeAdapter, ValidationError

    from streams.core.failures import describe
    from streams.core.fields import Timestamp

    if ago := re.fullmatch(r"(\d{1,5}(?:\.\d+)?) ?([smhd])", text):
        return datetime.now(UTC) - timedelta(**{_UNITS[ago[2]]: float(ago[1])})
    try:
        moment: datetime = TypeAdapter(Timestamp).validate_python(text)
    except ValidationError as error:
        raise typer.BadParameter(f"{describe(error)}, or as an age: 90m, 2h, 7d") from None
    return moment


def time_option(meaning: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        parser=parse_time,
        metavar="TIME",
        help=f"{meaning} An ISO time (UTC by default), or ago: 90m, 2h, 7d.",
    )
    return option


def replay(
    since: Annotated[datetime | None, time_option("From this time.")] = None,
    until: Annotated[datetime | None, time_option("Up to, but not at, this time.")] = None,
    label: Annotated[
        list[str] | None, typer.Option(help="Only events with this label. May be repeated.")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="VERSION|DIR",
            help="Only this model's events. With --rescore, the bundle to try: by default the published one.",
        ),
    ] = None,
    format: Annotated[
        Literal["jsonl", "csv"] | None, typer.Option(help="By default, a table on a terminal, else jsonl.")
    ] = None,
    rescore: Annotated[
        bool, typer.Option("--rescore", help="Score the posts again, and report what would change.")
    ] = False,
    threshold: Annotated[
        float | None, typer.Option(min=0, max=1, help="With --rescore: in place of the model's own.")
    ] = None,
) -> None:
    """Print the committed label events, in order for each post. It writes nothing to Kafka.

    Example: factstream replay --since 2h --label refuted --format csv
    """
    import asyncio

    from streams.audit.replay import Selection
    from streams.cli.output import Problems
    from streams.core.events import LABELS
    from streams.settings import load_settings

    if since and until and since >= until:
        raise typer.BadParameter("--since must be before --until")
    if unknown := set(label or ()) - set(LABELS):
        raise typer.BadParameter(f"{min(unknown)} is not a label; choose from {', '.join(LABELS)}")
    if rescore and (label or format == "csv"):
        raise typer.BadParameter("--rescore reports on every post of the range: it takes no --label or csv")
    if threshold is not None and not (rescore and threshold >= 0):
        raise typer.BadParameter("--threshold goes with --rescore, and is a number from 0 to 1")
    settings, problems = load_settings(), Problems()
    if rescore:
        folder = Path(model) if model else None
        asyncio.run(_rescore(settings, Selection(since, until), folder, threshold, problems))
    else:
        selection = Selection(since, until, label or (), _version(model) if model else "")
        asyncio.run(_print(settings, selection, format, problems))
    problems.exit_if_any()


def _version(model: str) -> str:
    """A bundle's folder becomes its version."""
    if model != "starter" and not Path(model).is_dir():
        return model
    from streams.app.models import bundle_folder
    from streams.fndclip.bundle import read_bundle

    return read_bundle(bundle_folder(Path(model))).version


async def _print(settings: Settings, selection: Selection, format: str | None, problems: Problems) -> None:
    from streams.app.database import checked_database
    from streams.app.kafka import open_cluster
    from streams.audit.replay import CSV_HEADER, as_csv, as_json_lines, select_events
    from streams.cli.output import print_events, write, write_csv
    from streams.core.memory import collect_less_often

    batches = select_events(open_cluster(settings), await checked_database(settings), selection, problems.add)
    if not format and sys.stdout.isatty():
        await print_events((event async for batch in batches for event, _ in batch), problems)
        return
    header, encode, show = (CSV_HEADER, as_csv, write_csv) if format == "csv" else (b"", as_json_lines, write)
    collect_less_often()
    show(header)
    async for batch in batches:
        show(encode(batch))


async def _rescore(
    settings: Settings,
    selection: Selection,
    folder: Path | None,
    threshold: float | None,
    problems: Problems,
) -> None:
    from tqdm import tqdm

    from streams.app.audit import open_rescorer
    from streams.app.database import checked_database
    from streams.app.kafka import open_cluster
    from streams.audit.replay import select_events
    from streams.cli.output import print_figures, print_rows

    batches = select_events(open_cluster(settings), await checked_database(settings), selection, problems.add)
    async with open_rescorer(settings, folder, threshold) as rescorer:
        with tqdm(desc="scoring", unit="post", leave=False, disable=None) as progress:
            report = await rescorer(batches, progress.update)
    if not sys.stdout.isatty():
        print_figures(report.model_dump())
        return
    print_figures(report.model_dump(exclude={"examples"}))
    print_rows(report.examples, "post_id", "was", "now", "risk_was", "risk_now")
