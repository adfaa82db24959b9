"""`factstream queue`"""

from collections.abc import Callable
from operator import itemgetter
from typing import TYPE_CHECKING, Annotated, Any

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
    from streams.cli.output import print_stderr, printer
    from streams.queue.items import in_order, spreading_claims
    from streams.queue.records import current_queue, view_is_current
    from streams.settings import load_settings

    cluster = open_cluster(load_settings())
    asyncio.run(cluster.require(cluster.topics.queue))
    if not asyncio.run(view_is_current(cluster, seconds=5)):
        print_stderr("The queue worker is behind or not running, so this list may be out of date.")
    items = asyncio.run(current_queue(cluster))
    lines: list[Any]
    columns: dict[str, Callable[[Any], object]]
    if claims:
        lines = [_as_claim(group) for group in spreading_claims(items)[:limit]]
        columns = {name: itemgetter(name) for name in ("label", "copies", "claim")}
        columns["posts"] = lambda line: " ".join(line["post_ids"][:5] + ["…"] * (line["copies"] > 5))
    else:
        lines = in_order(items)[:limit]
        columns = {
            "post": lambda item: item.post_id,
            "label": lambda item: item.label,
            "copies": lambda item: item.copies,
            "risk": lambda item: None if item.risk is None else f"{item.risk:.4f}",
            "claim": lambda item: item.claim[:300],
            "why": lambda item: f"{item.explanation}\n{item.rationale or ''}".strip(),
        }
    with printer(columns) as show:
        for line in lines:
            show(line)
    if not items:
        print_stderr("Nothing awaits review.")


def _as_claim(copies: list["QueueItem"]) -> dict[str, object]:
    fields = {"post_id", "label", "claim", "explanation", "rationale", "sources"}
    shown = copies[0].model_dump(mode="json", include=fields)
    return shown | {"copies": len(copies), "post_ids": [item.post_id for item in copies]}
