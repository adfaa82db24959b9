"""What a decision on a claim would do to the posts that are on record."""

from dataclasses import replace

from pydantic import Field
from sqlalchemy import Connection, select

from streams.core.fields import Frozen
from streams.database.tables import items, posts
from streams.queue.claims import Claim
from streams.queue.decision import ModeratorDecision
from streams.queue.post_state import PostState
from streams.queue.state_store import each_state

_EXAMPLES = 5


class Example(Frozen):
    post_id: str
    label: str
    text: str
    changes: bool


class DecisionPreview(Frozen):
    claim_id: str
    text: str | None
    label: str | None
    posts: int = Field(description="Those that would inherit the decision at once or, for an undo, lose one.")
    queued: int = Field(description="Of those, the ones that are in the queue.")
    others: int = Field(description="The claim's other posts: unclear, disputing, or decided one by one.")
    examples: list[Example] = Field(description="A few of each.")


def preview_decision(connection: Connection, claim: Claim, decision: ModeratorDecision) -> DecisionPreview:
    members = connection.scalars(select(posts.c.post).where(posts.c.claim_id == claim.id)).all()
    in_queue = set(connection.scalars(select(items.c.post).where(items.c.claim_id == claim.id)))
    decided, changing, examples = replace(claim, decision=decision), set(), list[Example]()
    for key, state in each_state(connection, members):
        inherited = (state if decision.undo else replace(state, claim=decided)).decision
        if changes := bool(inherited and inherited.claim_id):
            changing.add(key)
        if sum(example.changes == changes for example in examples) < _EXAMPLES:
            examples += _example(state, changes)
    return DecisionPreview(
        claim_id=claim.id,
        text=claim.text,
        label=decision.label,
        posts=len(changing),
        queued=len(changing & in_queue),
        others=len(members) - len(changing),
        examples=sorted(examples, key=lambda example: not example.changes),
    )


def _example(state: PostState, changes: bool) -> list[Example]:
    if not (event := state.checked) or state.is_deleted:
        return []
    text = event.post.words if event.post else event.claim
    return [Example(post_id=event.post_id, label=event.label, text=text, changes=changes)]
