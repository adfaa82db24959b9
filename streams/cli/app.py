"""The `factstream` command."""

import sys
from typing import Any

import typer

from streams.cli import (
    calibrate,
    check,
    dead_letters,
    decide,
    decisions,
    evaluate,
    evidence,
    explain,
    label,
    needs,
    prepare,
    publish,
    queue,
    recheck,
    replay,
    schema,
    send,
    status,
    train,
    up,
    worker,
)

app = typer.Typer(
    help="Turns a stream of posts into cited fact-check labels.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
PANELS: dict[str, list[Any]] = {
    "Without servers": [label.label, check.check],
    "The stream": [up.up, status.status, worker.worker, send.send],
    "Moderation": [queue.queue, decide.decide, decisions.decisions, recheck.recheck],
    "Audits": [explain.explain, replay.replay, dead_letters.dead_letters],
    "The screen's model": [train.train, evaluate.evaluate, calibrate.calibrate, publish.publish],
    "Set-up": [prepare.prepare, needs.topics, needs.acls, schema.schema],
}
for panel, commands in PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
app.add_typer(evidence.app, name="evidence", rich_help_panel="Set-up")


@app.callback()
def start() -> None:
    from streams.cli.logs import configure_logs

    configure_logs()


def main() -> None:
    try:
        app()
    except Exception as error:
        from streams.cli.output import say
        from streams.core.failures import Outage, Refusal

        if not isinstance(error, Refusal | Outage):
            raise
        say(f"factstream: {error}")
        sys.exit(2 if isinstance(error, Refusal) else 1)
