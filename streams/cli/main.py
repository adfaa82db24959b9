"""The `factstream` command."""

import errno
import gc
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from streams.cli import (
    calibrate,
    check,
    database,
    dead_letters,
    decide,
    decisions,
    distill,
    erase,
    evaluate,
    evidence,
    explain,
    follow,
    kafka_setup,
    label,
    prepare,
    probe,
    publish,
    queue,
    recheck,
    replay,
    report,
    schema,
    send,
    status,
    train,
    up,
    worker,
)

PANELS: dict[str, list[Any]] = {
    "Without servers": [label.label, check.check],
    "The stream": [up.up, status.status, probe.probe, worker.worker, send.send, follow.follow],
    "Moderation": [queue.queue, decide.decide, decisions.decisions, recheck.recheck],
    "Audits": [explain.explain, replay.replay, report.report, erase.erase, dead_letters.dead_letters],
    "Models": [train.train, evaluate.evaluate, calibrate.calibrate, publish.publish, distill.distill],
    "Set-up": [prepare.prepare, kafka_setup.topics, kafka_setup.acls, schema.schema],
}


class _InPanels(TyperGroup):
    """Plain help, in sections. Importing what draws typer's boxes would more than double its time."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for panel in PANELS:
            with formatter.section(panel):
                formatter.write_dl(
                    (name, command.get_short_help_str(200))
                    for name, command in self.commands.items()
                    if getattr(command, "rich_help_panel", None) == panel
                )


class _WithLogs(TyperCommand):
    """Sets up the logs only when a command runs, so that its `--help` need not wait for that."""

    def invoke(self, ctx: Any) -> Any:
        from streams.app.logs import configure_logs

        configure_logs()
        return super().invoke(ctx)


app = typer.Typer(
    cls=_InPanels,
    rich_markup_mode=None,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for panel, commands in PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
app.add_typer(evidence.app, name="evidence", rich_help_panel="Set-up")
app.add_typer(database.app, name="database", rich_help_panel="Set-up")
for registered in (each for group in (app, evidence.app, database.app) for each in group.registered_commands):
    registered.cls = _WithLogs


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"factstream {version('factstream')}")
        raise typer.Exit


@app.callback()
def start(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Turns a stream of posts into cited fact-check labels."""


def raise_gc_threshold() -> None:
    """Otherwise Python keeps searching modules and batches for cycles."""
    gc.set_threshold(10_000, 1)


def main() -> None:
    raise_gc_threshold()
    try:
        app()
    except Exception as error:
        from streams.cli.output import eprint
        from streams.core.failures import Outage, Refusal
        from streams.disk import FULL_OR_READ_ONLY

        if isinstance(error, OSError) and error.errno in {*FULL_OR_READ_ONLY, errno.EACCES}:
            error = Refusal(f"cannot use {error.filename2 or error.filename or 'the disk'}: {error.strerror}")
        if not isinstance(error, Refusal | Outage):
            raise
        eprint(f"factstream: {error}")
        sys.exit(2 if isinstance(error, Refusal) else 1)
    finally:
        gc.freeze()  # Or Python would search them all once more as it exits.
