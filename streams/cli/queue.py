"""`factstream queue`"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from streams.queue.items import QueueItem


def queue(
    claims: Annotated[bool, typer.Option("--claims", help="One line for each spreading claim.")] = False,
    limit: Annotated[int | None, typer.Option(min=1, help="Only the first so many lines.")] = None,
) -> None:
    """List what awaits review: refuted first, then matches of a fact-check, then by copies, then by risk.

    Example: factstream queue --claims --limit 20
    """
    import asyncio

    from streams.app.kafka import open_cluster
    from streams.cli.output import eprint, print_rows, risk_cell
    from streams.core.evidence import Match
    from streams.queue.items import in_order, spreading_claims
    from streams.queue.records import current_queue, view_is_current
    from streams.settings import load_settings

    cluster = open_cluster(load_settings())
    asyncio.run(cluster.require(cluster.topics.queue))
    if not asyncio.run(view_is_current(cluster, seconds=5)):
        eprint("The queue worker is behind or not running, so this list may be out of date.")
    items = asyncio.run(current_queue(cluster))
    if claims:
        lines = map(_as_claim, spreading_claims(items)[:limit])
        print_rows(
            lines,
            "label",
            "copies",
            "claim",
            match=lambda line: _best_match(map(Match.model_validate, line["matches"])),
            posts=lambda line: " ".join(line["post_ids"][:5] + ["…"] * (line["copies"] > 5)),
        )
    else:
        print_rows(
            in_order(items)[:limit],
            post="post_id",
            label="label",
            copies="copies",
            risk=risk_cell,
            claim=lambda item: item.claim[:300],
            match=lambda item: _best_match(item.matches),
            why=lambda item: f"{item.explanation}\n{item.rationale or ''}".strip(),
        )
    if not items:
        eprint("Nothing awaits review.")


def _best_match(matches: Iterable[object]) -> object:
    return next(iter(matches), None)


def _as_claim(copies: list["QueueItem"]) -> dict[str, object]:
    fields = {"post_id", "label", "claim", "explanation", "rationale", "sources", "matches"}
    shown = copies[0].model_dump(mode="json", include=fields)
    return shown | {"copies": len(copies), "post_ids": [item.post_id for item in copies]}
