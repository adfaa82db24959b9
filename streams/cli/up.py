"""`factstream up`"""

from typing import Annotated

import typer


def up(
    services_only: Annotated[bool, typer.Option("--services-only", help="Start no workers.")] = False,
) -> None:
    """Run Kafka, Triton and the workers on this machine, on loopback, until stopped.

    Example: factstream up
    """
    from streams.app.stack import local_stack
    from streams.cli.output import eprint
    from streams.local.stack import keep_alive
    from streams.settings import load_settings

    settings = load_settings()
    try:
        with local_stack(settings, eprint, with_workers=not services_only) as services:
            triton = f", Triton on {settings.triton_url}" if settings.serve_model == "triton" else ""
            eprint(f"factstream is ready: Kafka on {settings.kafka_servers}{triton}. Ctrl-C stops it.")
            keep_alive(services)
    except KeyboardInterrupt:
        eprint("factstream has stopped.")
