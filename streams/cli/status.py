"""`factstream status`"""

import typer


def status() -> None:
    """Show the health of each part, the lag, missing topics and ACLs, and topics that are kept too long.

    Exits with 0 when Kafka and Triton answer.

    Example: factstream status
    """
    import asyncio
    from dataclasses import asdict

    from streams.app.health import all_health
    from streams.cli.output import print_rows
    from streams.settings import load_settings

    kafka, triton, *rest = asyncio.run(all_health(load_settings()))
    print_rows(map(asdict, [kafka, triton, *rest]), "part", "ok", "lag", "detail")
    if not (kafka.ok and triton.ok):
        raise typer.Exit(1)
