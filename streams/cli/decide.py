"""`factstream decide`"""

import re
from typing import TYPE_CHECKING, Annotated

import typer

from streams.cli.arguments import Moderator, moderator_name

if TYPE_CHECKING:
    from streams.audit.dry_run import DecisionPreview

_LABELS = ("fake", "real", "dismissed")


def decide(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[POST_ID] LABEL", help="The label is fake, real or dismissed.", show_default=False
        ),
    ] = None,
    claim: Annotated[
        str | None, typer.Option(metavar="CLAIM_ID", help="Decide every post that spreads it, now and later.")
    ] = None,
    undo: Annotated[
        bool, typer.Option("--undo", help="In place of a label: take the decision back.")
    ] = False,
    image: Annotated[
        list[str] | None, typer.Option(metavar="FILE|URL", help="A picture of the claim. May be repeated.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what it would do, and do nothing.")
    ] = False,
    moderator: Moderator = None,
    note: Annotated[str | None, typer.Option(help="Why.")] = None,
) -> None:
    """Record a moderator's decision on a post as it now is, or on a claim.

    Example: factstream decide garlic fake --note "A known false remedy."
    """
    given = list(words or ())
    if len(given) != (claim is None) + (not undo):
        raise typer.BadParameter("give a post's id or --claim, and then a label or --undo")
    if (label := None if undo else given.pop().lower()) not in (None, *_LABELS):
        raise typer.BadParameter(f"{label} is not a label; choose from {', '.join(_LABELS)}")
    if claim is not None and not re.fullmatch("[0-9a-fA-F]{16}", claim.strip()):
        raise typer.BadParameter(
            "a claim's id is 16 letters and digits, as `factstream queue --claims` lists it"
        )
    if image and (undo or not claim):
        raise typer.BadParameter("--image goes with --claim and a label")

    import asyncio

    from pydantic import ValidationError

    from streams.app.decide import decide as make
    from streams.cli.output import eprint, print_rows
    from streams.core.failures import Refusal, describe
    from streams.queue.decision import ModeratorDecision
    from streams.settings import load_settings

    subject = {"post_id": given[0]} if given else {"claim_id": (claim or "").strip().lower()}
    try:
        decision = ModeratorDecision(
            **subject, label=label, undo=undo, moderator=moderator_name(moderator), note=note
        )
    except ValidationError as error:
        raise Refusal(describe(error)) from None
    made = asyncio.run(make(load_settings(), decision, image or [], eprint, dry_run=dry_run))
    if isinstance(made, ModeratorDecision):
        row = made.model_dump(mode="json", exclude={"images"})
        print_rows([row], *subject, decision=lambda _: label or "undone", by="moderator")
    else:
        _print_preview(made)
        if not undo:
            eprint(
                "The verifier may find more posts that spread it: among these others, and in other claims."
            )
    if dry_run:
        eprint("This was a dry run: nothing was decided.")


def _print_preview(preview: DecisionPreview) -> None:
    import sys

    from streams.cli.output import print_figures, print_json, print_rows

    if not sys.stdout.isatty():
        print_json(preview)
        return
    print_figures(preview.model_dump(exclude={"examples"}))
    print_rows(preview.examples, "post_id", "label", "changes", text=lambda example: example.text[:300])
