"""`factstream queue`"""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from streams.core.events import PostPreview
    from streams.queue.listing import ListedClaim, ListedItem

_CHARACTERS_SHOWN = 300
_POSTS_SHOWN = 5


def queue(
    claims: Annotated[bool, typer.Option("--claims", help="One line for each claim.")] = False,
    limit: Annotated[int | None, typer.Option(min=1, max=10**9, help="Only the first so many lines.")] = None,
) -> None:
    """List what awaits review, claim by claim: refuted first, then matches and trends, then the rest.

    Example: factstream queue --claims --limit 20
    """
    import asyncio

    from streams.app.database import current_database
    from streams.app.kafka import open_cluster
    from streams.cli.output import eprint, print_rows, risk_cell
    from streams.database.installation import read_installation
    from streams.queue.listing import list_claims, list_items, queue_length
    from streams.settings import load_settings

    settings = load_settings()
    database = asyncio.run(current_database(settings, eprint))
    with database.transaction(writes=False) as connection:
        if not read_installation(connection).is_bound:
            cluster = open_cluster(settings)
            asyncio.run(cluster.require(cluster.topics.queue))
        if claims:
            print_rows(
                list_claims(connection, limit),
                "claim_id",
                label=lambda line: line.label + f"\n(claim decided {line.decision})" * bool(line.decision),
                copies="copies",
                reach=lambda line: str(line.reach) + f"\n(+{line.growth} in an hour)" * bool(line.growth),
                claim=_claim,
                match=lambda line: next(iter(line.matches), None),
                posts=lambda line: " ".join(
                    [*line.post_ids[:_POSTS_SHOWN], *["…"] * (line.copies > _POSTS_SHOWN)]
                ),
            )
        else:
            print_rows(
                list_items(connection, limit),
                post="post_id",
                label="label",
                claim_id="claim_id",
                risk=risk_cell,
                says=_post,
                why=_why,
            )
        if not queue_length(connection):
            eprint("Nothing awaits review.")


def _claim(line: ListedClaim) -> str:
    examples = [f"- {_shown(post)}" for post in line.examples]
    return "\n".join([line.text or ("A picture" if examples else _post(line)), *examples])


def _post(line: ListedItem | ListedClaim) -> str:
    return _shown(line.post) if line.post else line.claim[:_CHARACTERS_SHOWN]


def _shown(post: PostPreview) -> str:
    images = f"[images: {len(post.images)}]" if post.images else None
    return "\n".join(filter(None, [post.words[:_CHARACTERS_SHOWN], images, post.url]))


def _why(item: ListedItem) -> str:
    """The best match is shown unless the explanation quotes it."""
    match = next(iter(item.matches), None)
    is_quoted = match and match.claim and match.claim in item.explanation
    shown = [item.explanation, match.url if match and is_quoted else match, item.rationale]
    return "\n".join(map(str, filter(None, shown)))
