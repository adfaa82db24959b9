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
    from streams.cli.output import print_stderr
    from streams.local.stack import keep_alive
    from streams.settings import load_settings

    settings = load_settings()
    try:
        with local_stack(settings, print_stderr, with_workers=not services_only) as services:
            triton = f", Triton on {settings.triton_url}" if settings.serve_model == "triton" else ""
            print_stderr(f"factstream is ready: Kafka on {settings.kafka_servers}{triton}. Ctrl-C stops it.")
            keep_alive(services)
    except KeyboardInterrupt:
        print_stderr("factstream has stopped.")
