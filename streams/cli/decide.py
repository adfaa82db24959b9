"""`factstream decide`"""

from typing import Annotated, Literal

import typer


def decide(
    post_id: Annotated[str, typer.Argument(show_default=False)],
    label: Annotated[Literal["fake", "real"], typer.Argument(case_sensitive=False, show_default=False)],
    moderator: Annotated[str | None, typer.Option(help="Who decided.")] = None,
    note: Annotated[str | None, typer.Option(help="Why.")] = None,
) -> None:
    """Record a moderator's decision on a post as it now is, which takes it out of the queue.

    Example: factstream decide garlic fake --note "A known false remedy."
    """
    import asyncio

    from pydantic import ValidationError

    from streams.app.kafka import open_cluster
    from streams.audit.history import events_of
    from streams.cli.output import eprint, print_rows
    from streams.core.failures import Refusal, describe
    from streams.queue.decision import ModeratorDecision
    from streams.queue.records import current_queue, send_decision
    from streams.settings import load_settings

    cluster = open_cluster(load_settings())
    try:
        decision = ModeratorDecision(post_id=post_id, label=label, moderator=moderator, note=note)
    except ValidationError as error:
        raise Refusal(describe(error)) from None

    async def seen_content() -> str | None:
        """The queue is quick to search, and shows what the moderator saw."""
        if item := next((item for item in await current_queue(cluster) if item.post_id == post_id), None):
            return item.content_hash
        if not (events := (await events_of(cluster, [post_id], eprint))[post_id]):
            raise Refusal(f"no label is on record for the post {post_id}, so nothing was decided")
        return None if events[-1].label == "retracted" else events[-1].content_hash

    decision = decision.model_copy(update={"content_hash": asyncio.run(seen_content())})
    asyncio.run(send_decision(cluster, decision))
    print_rows([decision], post="post_id", decision="label")
