"""Claims in the database. Call what writes with the queue's lock held."""

import json
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from itertools import batched
from typing import Any

import structlog
from sqlalchemy import Connection, select, union, update

from streams.core.events import LabelEvent
from streams.database import tables
from streams.database.connection import AnyRow, insert_new
from streams.database.events import events_of
from streams.database.installation import update_installation
from streams.database.tables import claim_matches, claims, installation, posts
from streams.queue.claims import Claim, Wording, claim_keys, is_known_claim, trend_keys
from streams.queue.decision import ModeratorDecision
from streams.queue.trends import TrendPost

_WITHOUT_IMAGES = [column for column in claims.c if column is not claims.c.images]
_MEMBERS_AT_ONCE = 50

log = structlog.get_logger()


def load_claims(connection: Connection, ids: Collection[str]) -> dict[str, Claim]:
    rows = connection.execute(select(*_WITHOUT_IMAGES).where(claims.c.id.in_(ids))) if ids else ()
    return {row.id: _as_claim(row) for row in rows}


def decided_claims(connection: Connection) -> list[Claim]:
    rows = connection.execute(select(*_WITHOUT_IMAGES).where(claims.c.decision.is_not(None)))
    return [claim for claim in map(_as_claim, rows) if claim.rating]


def decided_among(connection: Connection, ids: Collection[str]) -> set[str]:
    return {claim.id for claim in load_claims(connection, ids).values() if claim.rating}


def images_of(connection: Connection, claim_id: str) -> tuple[str, ...]:
    return tuple(
        json.loads(connection.scalar(select(claims.c.images).where(claims.c.id == claim_id)) or "[]")
    )


def posts_of(connection: Connection, claim_id: str) -> Sequence[bytes]:
    """Those that a change of the claim may concern."""
    members = select(posts.c.post).where(posts.c.claim_id == claim_id)
    matching = select(claim_matches.c.post).where(claim_matches.c.claim_id == claim_id)
    return connection.scalars(union(members, matching)).all()


def assign_claims(
    connection: Connection, checked: Mapping[bytes, LabelEvent], trends: Mapping[bytes, TrendPost]
) -> dict[bytes, Claim]:
    """Each post's claim, which is made if need be. A key stays with its first claim, so ids last."""
    by_time = sorted(checked, key=lambda post: checked[post].labeled_at)
    keyed = {post: keys for post in by_time if (keys := claim_keys(checked[post]))}
    known, wanted = (
        _claims_by_key(connection, {key for keys in keyed.values() for key in keys}),
        dict[bytes, str](),
    )
    concerned = {*known.values(), *(its.trend for its in trends.values())} if trends else set()
    decided = decided_among(connection, concerned)
    new_keys, wordings, most_typical = dict[str, str](), dict[str, Wording](), set[str]()
    for post, keys in keyed.items():
        id = next((known[key] for key in keys if key in known), next(iter(keys)))
        # A trend takes no post from a claim that is decided.
        if (its := trends.get(post)) and id not in decided and not is_known_claim(checked[post]):
            id, keys = its.trend, trend_keys(checked[post], its.trend, may_word=its.trend not in decided)
            # Another example may have been checked first, and may be a denial.
            if its.is_most_typical and (wording := keys[id]):
                wordings[id] = wording
                most_typical.add(id)
        wanted[post] = id
        new_keys |= (unknown := {key: id for key in keys if key not in known})
        known |= unknown
        if wording := keys.get(id):
            wordings.setdefault(id, wording)
    insert_new(connection, tables.claim_keys, [{"key": key, "claim_id": id} for key, id in new_keys.items()])
    found = load_claims(connection, set(wanted.values()))
    if missing := set(wanted.values()) - found.keys():
        insert_new(connection, claims, [_new_row(id, wordings.get(id)) for id in missing])
    worded = [
        claim
        for claim in found.values()
        if claim.id in wordings
        and (not claim.text or (claim.id in most_typical and claim.text != wordings[claim.id].text))
    ]
    for claim in worded:
        _change(connection, claim, **wordings[claim.id]._asdict())
    found |= load_claims(connection, missing | {claim.id for claim in worded})
    return {post: found[id] for post, id in wanted.items()}


def decide_claim(connection: Connection, decision: ModeratorDecision, claim_id: str) -> bool:
    """Whether the decision is the claim's latest. It may come before any of the claim's posts."""
    if insert_new(connection, claims, [_new_row(claim_id, None)]):
        log.warning("a decision names a claim that has no post yet", claim=claim_id)
    insert_new(connection, tables.claim_keys, [{"key": claim_id, "claim_id": claim_id}])
    claim = load_claims(connection, [claim_id])[claim_id]
    if claim.decision and claim.decision.rank >= decision.rank:
        return False
    values = {"decision": decision.model_dump_json(exclude={"images"}), "is_reversed": bool(claim.decision)}
    # A claim that is only rated otherwise is still about the same pictures.
    if decision.images or decision.undo:
        values["images"] = json.dumps(decision.images)
    _change(connection, claim, **values)
    return True


def forget_words(connection: Connection, gone: Collection[bytes]) -> list[str]:
    """Takes these posts' words out of claims, and gives the decided claims whose text that changed.

    A claim keeps its text if another of its posts says the same. Call it once the events have lost theirs.
    """
    reworded = []
    for claim in map(
        _as_claim, connection.execute(select(*_WITHOUT_IMAGES).where(claims.c.post.in_(gone))).all()
    ):
        wording = _wording_from_members(connection, claim.id)
        if wording and wording.text == claim.text:
            connection.execute(update(claims).where(claims.c.id == claim.id).values(wording._asdict()))
        else:
            # Moderators may have named that post's pictures.
            values = wording._asdict() if wording else dict.fromkeys([*Wording._fields, "images"])
            _change(connection, claim, is_redacted=True, **values)
            if claim.decision:
                reworded.append(claim.id)
    return reworded


def drop_wording(connection: Connection, claim_id: str, posts: Collection[bytes]) -> None:
    """If it is one of these posts', and the claim is not decided."""
    theirs = select(*_WITHOUT_IMAGES).where(claims.c.id == claim_id, claims.c.post.in_(posts))
    if (row := connection.execute(theirs).first()) and not (claim := _as_claim(row)).rating:
        _change(connection, claim, **dict.fromkeys(Wording._fields))


def _wording_from_members(connection: Connection, claim_id: str) -> Wording | None:
    members = connection.scalars(select(posts.c.post).where(posts.c.claim_id == claim_id)).all()
    batches = (events_of(connection, some).values() for some in batched(members, _MEMBERS_AT_ONCE))
    return next(
        filter(None, (claim_keys(e).get(claim_id) for batch in batches for its in batch for e in its)), None
    )


def _claims_by_key(connection: Connection, keys: Collection[str]) -> dict[str, str]:
    table, found = tables.claim_keys, dict[str, str]()
    for some in batched(keys, 10_000):
        found.update(connection.execute(select(table).where(table.c.key.in_(some))).all())
    return found


def _change(connection: Connection, claim: Claim, **values: object) -> None:
    now = datetime.now(UTC)
    if claim.decision or "decision" in values:
        values["look_back"] = now
        update_installation(connection, claims_revision=installation.c.claims_revision + 1)
    connection.execute(update(claims).where(claims.c.id == claim.id).values(changed_at=now, **values))


def _new_row(id: str, wording: Wording | None) -> dict[str, Any]:
    worded = wording._asdict() if wording else dict.fromkeys(Wording._fields)
    return {"id": id, **worded, "is_redacted": False, "is_reversed": False, "changed_at": datetime.now(UTC)}


def _as_claim(row: AnyRow) -> Claim:
    decision = ModeratorDecision.model_validate_json(row.decision) if row.decision else None
    return Claim(row.id, row.text, row.copy_key, row.is_redacted, decision, row.is_reversed, row.changed_at)
