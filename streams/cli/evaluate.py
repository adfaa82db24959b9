"""`factstream evaluate`"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from streams.cli.arguments import Format, ModelFolder, Posts

if TYPE_CHECKING:
    from streams.cli.output import Problems
    from streams.core.post import LabelledPost
    from streams.settings import Settings


def evaluate(
    posts: Posts,
    model: ModelFolder = None,
    report: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.html", dir_okay=False, help="Also write the screen's charts and mistakes."
        ),
    ] = None,
    strategy: Annotated[
        Literal["torag", "corag", "subquestions"] | None,
        typer.Option(help="The verifier's, in place of the setting."),
    ] = None,
    format: Format = None,
) -> None:
    """Score the screen on the posts that have a `label`, and the verifier on those that have a `verdict`.

    Example: factstream evaluate decisions.jsonl --report report.html
    """
    import asyncio

    from streams.app.posts import read_post_file
    from streams.app.verifier import score_verifier
    from streams.cli.output import Problems, print_figures
    from streams.core.failures import Refusal
    from streams.core.post import LabelledPost
    from streams.settings import load_settings

    settings, problems = load_settings(), Problems()
    if report and not report.absolute().parent.is_dir():
        raise Refusal(f"cannot write {report}: its folder does not exist")
    with_verdict: list[LabelledPost] = []

    def with_label() -> Iterator[LabelledPost]:
        for post in read_post_file(posts, LabelledPost, settings, format, problems.add):
            if post.verdict:
                with_verdict.append(post)
            if post.label:
                yield post
            elif not post.verdict:
                problems.add(f"post {post.id} has neither a label (fake or real) nor a verdict")

    screened = asyncio.run(_score_screen(settings, model, with_label(), posts, report, problems))
    if not screened and (report or not with_verdict):
        raise Refusal(
            f"no post in {posts} has a label" + (", which --report needs" if report else " or a verdict")
        )
    if with_verdict:
        print_figures({"part": "verifier"} | score_verifier(settings, with_verdict, posts.parent, strategy))
    problems.exit_if_any()


async def _score_screen(
    settings: Settings,
    model: Path | None,
    posts: Iterable[LabelledPost],
    path: Path,
    report: Path | None,
    problems: Problems,
) -> bool:
    """Prints the figures, if there are any posts."""
    from streams.app.models import chosen_bundle
    from streams.app.screen import screen_events
    from streams.cli.output import print_figures
    from streams.fndclip.evaluation.results import ScreenResults
    from streams.intake.images import ImageLoader

    bundle, results = chosen_bundle(settings, model), ScreenResults()
    async for post, event in screen_events(settings, bundle, posts, path.parent, problems.add):
        results.add(post, event)
    if not (results.risks or results.unscored):
        return False
    measures = results.measures(bundle.manifest.threshold)
    print_figures(
        {"part": "screen", "model": bundle.version, "unscored": dict(results.unscored)}
        | measures.model_dump()
    )
    if report:
        from streams.fndclip.evaluation.report import render_report

        async with ImageLoader(settings, path.parent) as images:
            page = await render_report(results, measures, bundle.version, path.name, images)
        report.write_text(page, "utf-8")  # noqa: ASYNC240
    return True
