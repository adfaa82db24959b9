"""`factstream report`"""

import json
import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from streams.cli.replay import time_option


def report(
    since: Annotated[datetime, time_option("From this time.")],
    until: Annotated[datetime | None, time_option("Up to, but not at, this time.")] = None,
    html: Annotated[
        Path | None,
        typer.Option(metavar="FILE", dir_okay=False, help="Also write it as one page, with charts."),
    ] = None,
    sample: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            max=10_000,
            help="Add N random low_risk posts. Decide them to learn what is missed.",
        ),
    ] = None,
) -> None:
    """Print the figures of a period as JSON: posts, claims, overturned verdicts, decisions and the backlog.

    Example: factstream report --since 30d --html report.html
    """
    if until and since >= until:
        raise typer.BadParameter("--since must be before --until")
    if html and not html.absolute().parent.is_dir():
        raise typer.BadParameter(f"cannot write {html}: its folder does not exist")

    import asyncio

    from streams.app.audit import report_on
    from streams.audit.report.figures import Period
    from streams.cli.output import eprint, print_json, write
    from streams.core.events import EARLIEST, LATEST
    from streams.core.failures import Refusal
    from streams.settings import load_settings

    settings = load_settings()
    period = Period(min(max(since, EARLIEST), LATEST), until and min(max(until, EARLIEST), LATEST))
    figures, drawn = asyncio.run(report_on(settings, period, sample, eprint))
    result = figures.model_dump(mode="json") | (
        {"sample": [each.model_dump(mode="json") for each in drawn]} if sample else {}
    )
    if sys.stdout.isatty():
        write(f"{json.dumps(result, indent=2)}\n".encode())
    else:
        print_json(result)
    if html:
        from streams.audit.report.page import render_page

        try:
            html.write_text(render_page(figures, settings.topic_prefix), "utf-8")
        except OSError as error:
            raise Refusal(f"cannot write {html}: {error.strerror}") from None
