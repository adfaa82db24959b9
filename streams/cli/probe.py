"""`factstream probe`"""


def probe() -> None:
    """Run one inference on Triton, and exit with 0 if it answers. Unlike `status`, it needs no Kafka.

    Example: factstream probe
    """
    import asyncio

    from streams.app.triton import open_triton
    from streams.cli.output import print_figures
    from streams.settings import load_settings

    async def run() -> None:
        async with open_triton(load_settings()) as triton:
            score = await triton.probe()
        print_figures({"model": score.model, "threshold": score.threshold})

    asyncio.run(run())
