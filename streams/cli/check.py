"""`factstream check`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from streams.cli.arguments import Format

if TYPE_CHECKING:
    from collections.abc import Iterable

    from rich.tree import Tree

    from streams.cli.output import Problems
    from streams.core.events import LabelEvent
    from streams.core.post import Post
    from streams.settings import Settings


def check(
    text: Annotated[str | None, typer.Argument(help="The post's text.", show_default=False)] = None,
    image: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", exists=True, dir_okay=False, help="An image of the post. May be repeated."
        ),
    ] = None,
    posts: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A file of posts instead; - for standard input.")
    ] = None,
    strategy: Annotated[
        Literal["torag", "corag", "subquestions"] | None,
        typer.Option(help="How questions are asked. By default the strategy setting, torag."),
    ] = None,
    format: Format = None,
) -> None:
    """Verify posts without screening them. A terminal shows each one's tree of questions.

    Example: factstream check "The Eiffel Tower was finished in 1920."
    """
    import asyncio

    from streams.app.posts import read_post_file
    from streams.cli.output import Problems
    from streams.core.failures import BadRecord, Refusal, skip_bad
    from streams.core.post import Post
    from streams.intake.posts import parse_post
    from streams.settings import load_settings

    if bool(posts) == bool((text or "").strip() or image):
        raise Refusal("give either a text (and any --image), or --posts FILE")
    settings, problems = load_settings(), Problems()
    settings = settings.model_copy(update={"strategy": strategy or settings.strategy})
    readable: Iterable[Post]
    if posts:
        readable = read_post_file(posts, Post, settings, format, problems.add)
    else:
        typed = Post(id="check", text=text or "", images=tuple(str(path.resolve()) for path in image or []))
        failure = parse_post(typed.model_dump_json().encode(), settings)
        readable = skip_bad([failure if isinstance(failure, BadRecord) else typed], problems.add)
    asyncio.run(_print_checks(settings, readable, posts.parent if posts else Path(), problems))
    problems.exit_if_any()


async def _print_checks(settings: Settings, posts: Iterable[Post], folder: Path, problems: Problems) -> None:
    from rich.console import Console

    from streams.app.verifier import check_in_process
    from streams.cli.output import print_events

    events = check_in_process(settings, posts, folder)
    if not sys.stdout.isatty():
        await print_events(events, problems)
        return
    async for event in events:
        Console().print(question_tree(event), "")


def question_tree(event: LabelEvent) -> Tree:
    from rich.text import Text
    from rich.tree import Tree

    from streams.cli.output import sanitized

    def line(label: str, text: object, style: str = "") -> Text:
        return Text.assemble((f"{label} ", "bold"), sanitized(text), style=style)

    tree = Tree(line(event.label, f"{event.post_id} ({event.reason})" if event.reason else event.post_id))
    for skipped in event.skipped_images:
        tree.add(line("skipped", f"image {skipped.index}: {skipped.reason}"))
    if not (verdict := event.verdict):
        return tree
    for label, said in {"claim": verdict.claim, "image": verdict.image_context}.items():
        if said:
            tree.add(line(label, said))
    for match in event.matches:
        tree.add(line("match", match))
    for step in verdict.steps:
        kept = tree.add(line("kept", step.question))
        if all(step.answer != citation.quote for citation in step.citations):
            kept.add(line("answer", step.answer))
        for citation in step.citations:
            kept.add(
                line(
                    "quote", f"“{citation.quote}”\n{citation.title} <{citation.url or citation.document_id}>"
                )
            )
        for dropped in step.dropped:
            kept.add(line("dropped", f"{dropped.question}\n{dropped.answer or 'Found nothing new.'}", "dim"))
    tree.add(line("why", verdict.explanation))
    return tree
