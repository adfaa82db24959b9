"""`factstream explain`"""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from streams.audit.history import History


def explain(
    post_id: Annotated[str | None, typer.Argument(show_default=False)] = None,
    author: Annotated[
        str | None, typer.Option(metavar="ID", help="In place of a post: all that is held about an author.")
    ] = None,
    words: Annotated[
        bool, typer.Option("--words", help="Tell it in words even when the output is not a terminal.")
    ] = False,
) -> None:
    """Tell one post's whole history: what stands, its versions, checks, decisions and place in the queue.

    Example: factstream explain shark
    """
    if (post_id is None) == (author is None):
        raise typer.BadParameter("give either a post's id or --author")

    import asyncio

    from streams.app.database import current_database
    from streams.audit.explain import describe_history
    from streams.audit.history import histories, past_erasures, posts_by
    from streams.cli.output import Problems, eprint, print_json, print_outline
    from streams.core.fields import key_of
    from streams.database.installation import read_installation, removal_notice
    from streams.settings import load_settings

    problems, id = Problems(), post_id if author is None else author.strip()
    database = asyncio.run(current_database(load_settings(), problems.add))
    with database.transaction(writes=False) as connection:
        found = list(histories(connection, posts_by(connection, id or "") if author else [key_of(id or "")]))
        past = past_erasures(connection, id or "", *(["author", "account"] if author else ["post"]))
        cut = read_installation(connection).removed_before
    for each in past:
        what = "Its account was deleted" if each.kind == "account" else "It was erased"
        eprint(f"{what} at {each.at:%Y-%m-%dT%H:%M:%SZ}{f', by {each.moderator}' if each.moderator else ''}.")
    if not found:
        kept = f"; {removal_notice(cut)}" if cut else ""
        problems.add(f"nothing is on record for this {'author' if author else 'post'}{kept}")
    elif words or sys.stdout.isatty():
        print_outline(line for history in found for line in describe_history(history))
    elif author:
        erasures = [each.model_dump(mode="json") for each in past]
        print_json({"author": id, "posts": list(map(_with_story, found)), "erasures": erasures})
    else:
        print_json(_with_story(found[0]))
    problems.exit_if_any()


def _with_story(history: History) -> dict[str, object]:
    from streams.audit.explain import describe_history

    story = "\n".join("  " * depth + text for depth, text in describe_history(history))
    return history.model_dump(mode="json") | {"story": story}
