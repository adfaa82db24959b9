"""`factstream erase`"""

import sys
from typing import Annotated

import typer

from streams.cli.arguments import Moderator, moderator_name


def erase(
    post: Annotated[str | None, typer.Option(metavar="ID", help="The post to erase.")] = None,
    author: Annotated[
        str | None, typer.Option(metavar="ID", help="Erase this author's posts so far.")
    ] = None,
    moderator: Moderator = None,
) -> None:
    """Erase a post, or an author's posts, for good. It says what it could not reach.

    Exits with 0 when only Kafka's retention remains.

    Example: factstream erase --author did:plc:example
    """
    if (post is None) == (author is None) or not (post or author or "").strip():
        raise typer.BadParameter("give either --post or --author, with an id")

    import asyncio

    from streams.app.audit import erase_now
    from streams.cli.output import Problems, eprint, print_json, print_rows
    from streams.core.erasure import Erasure
    from streams.settings import load_settings

    problems, name = Problems(), moderator_name(moderator)
    erasure = (
        Erasure.of("post", post, moderator=name)
        if post
        else Erasure.of("author", (author or "").strip(), moderator=name)
    )
    result = asyncio.run(erase_now(load_settings(), erasure, problems.add))
    if sys.stdout.isatty():
        print_rows([result], "erased", "hash", "moderator")
        print_rows(
            result.remains,
            remains="where",
            until=lambda each: each.until and f"{each.until:%Y-%m-%d}",
            why="detail",
        )
    else:
        print_json(result)
    if not result.erased:
        eprint("Nothing was on record under this id. Anything that is still on its way will be dropped.")
    for id in result.withdrawn_claims:
        eprint(f"The decided claim {id} had no other wording, so new posts that make it are reviewed again.")
    for pending in result.pending:
        problems.add(pending)
    problems.exit_if_any()
