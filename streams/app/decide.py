"""Completes a decision from the database, and sends it."""

import base64
from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import Connection

from streams.app.database import current_database
from streams.app.kafka import open_cluster
from streams.audit.dry_run import DecisionPreview, preview_decision
from streams.core.failures import Notice, Refusal, Report
from streams.core.fields import key_of
from streams.core.post import Post
from streams.kafka.sending import send_messages
from streams.queue.claim_store import load_claims
from streams.queue.claims import Claim
from streams.queue.decision import MOST_IMAGES, ModeratorDecision
from streams.queue.records import write_decision
from streams.queue.state_store import load_states
from streams.settings import Settings

# As base64, they fit a broker's default 1 MB.
_IMAGE_BYTES = 700_000


async def decide(
    settings: Settings, decision: ModeratorDecision, images: Sequence[str], report: Report, *, dry_run: bool
) -> ModeratorDecision | DecisionPreview:
    database, cluster = await current_database(settings, report), open_cluster(settings)
    if decision.post_id:
        changes: dict[str, object] = {
            "content_hash": await database.read(_content_seen, decision.post_id, decision.undo)
        }
    else:
        claim = await database.read(_claim, decision.claim_id or "", decision.undo)
        changes = {"images": await _embedded(settings, images)} if images else {}
        if not (claim.text or images or decision.undo):
            report(
                Notice(
                    "This claim has no wording, so only exact copies of its post will inherit the decision."
                )
            )
        if dry_run:
            return await database.read(preview_decision, claim, decision)
    decision = decision.model_copy(update=changes)
    if not dry_run:
        await send_messages(cluster, [write_decision(decision, cluster.topics)])
    return decision


def _content_seen(connection: Connection, post_id: str, undo: bool) -> str | None:
    (state,) = load_states(connection, [key_of(post_id)]).values()
    if not state.current:
        raise Refusal("no label is on record for this post, so nothing was decided")
    if undo and not state.decision:
        raise Refusal("this post is not decided, so there is nothing to undo")
    if undo and state.decision and (claim_id := state.decision.claim_id):
        raise Refusal(
            f"this post is decided through its claim; decide it otherwise, or use --claim {claim_id} --undo"
        )
    return None if state.is_deleted else state.current.content_hash


def _claim(connection: Connection, id: str, undo: bool) -> Claim:
    if not (claim := load_claims(connection, [id]).get(id)):
        raise Refusal(f"there is no claim {id}; `factstream queue --claims` lists them")
    if undo and not claim.rating:
        raise Refusal(f"the claim {id} is not decided, so there is nothing to undo")
    return claim


async def _embedded(settings: Settings, references: Sequence[str]) -> tuple[str, ...]:
    """They travel in the decision, because an address may not last."""
    from streams.intake.decoding import scale_down
    from streams.intake.images import ImageLoader

    if len(references) > MOST_IMAGES:
        raise Refusal(f"a decision takes at most {MOST_IMAGES} images")
    async with ImageLoader(settings, Path()) as loader:
        content, skipped = await loader.load(Post(id="decision", images=tuple(references)))
    if skipped:
        raise Refusal(f"image {skipped[0].index + 1} cannot be used: {skipped[0].reason}")
    if len(scaled := scale_down(content.images, _IMAGE_BYTES)) < len(references):
        raise Refusal("an image cannot be used: it is damaged")
    return tuple(f"data:image/jpeg;base64,{base64.b64encode(image).decode()}" for image in scaled)
