"""`factstream calibrate`"""

from pathlib import Path
from typing import Annotated

import typer

from streams.cli.arguments import Format, ModelFolder, Posts


def calibrate(
    posts: Posts,
    escalate: Annotated[
        float,
        typer.Option(metavar="SHARE", help="The share of posts to escalate for their risk, such as 0.02."),
    ],
    model: ModelFolder = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the bundle here, and not back to --model.")
    ] = None,
    rate: Annotated[float, typer.Option(min=0, help="Your posts a second, to count the checks a day.")] = 10,
    format: Format = None,
) -> None:
    """Set a bundle's threshold from a sample of real traffic. It needs no labels.

    Example: factstream calibrate sample.jsonl --escalate 0.02 --model my-model --rate 50
    """
    import asyncio

    from streams.app.models import check_writable, chosen_bundle
    from streams.app.posts import read_post_file
    from streams.app.screen import screen_events
    from streams.cli.output import Problems, eprint, print_figures
    from streams.core.post import Post
    from streams.fndclip.threshold import TrafficSample
    from streams.settings import load_settings
    from streams.worthiness.score import has_nothing_to_check

    if not 0 < escalate < 1:
        raise typer.BadParameter("give a share between 0 and 1, such as 0.02 for 2%", param_hint="--escalate")
    if not (target := out or model) or (not out and not target.exists()):
        raise typer.BadParameter("name the bundle to change with --model, or a folder for a copy with --out")
    settings, problems, sample = load_settings(), Problems(), TrafficSample()
    check_writable(settings, target)
    bundle = chosen_bundle(settings, model)

    async def read() -> None:
        readable = read_post_file(posts, Post, settings, format, problems.add)
        async for post, event in screen_events(settings, bundle, readable, posts.parent, problems.add):
            sample.add(event, is_spared=has_nothing_to_check(post))

    asyncio.run(read())
    calibrated = sample.calibrate(bundle, escalate, target)
    threshold = calibrated.manifest.threshold
    by_risk, checked = sample.share_at_risk(threshold), sample.share_checked(threshold)
    checks = round(checked * rate * 86_400)
    print_figures(
        {
            "model": calibrated.version,
            "threshold": threshold,
            "posts": sample.posts,
            "escalated_for_risk": round(by_risk, 4),
            "escalated": round(checked, 4),
            "posts_a_second": rate,
            "checks_a_day": checks,
        }
    )
    eprint(f"{rate:g} posts a second make {checks:,} checks a day. To serve it: factstream publish {target}")
    problems.exit_if_any()
