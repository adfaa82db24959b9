"""The queue in its order: claim by claim, most urgent first."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import batched
from typing import Any

from pydantic import Field
from sqlalchemy import Connection, Select, func, select, union

from streams.core.events import PostPreview
from streams.core.evidence import Match
from streams.core.fields import Frozen
from streams.core.verdict import Citation, Rationale
from streams.database.connection import AnyRow
from streams.database.tables import items, posts, trend_posts
from streams.queue.claim_store import load_claims
from streams.queue.decision import DecisionLabel
from streams.queue.items import QueueChange, QueueItem

_AT_ONCE = 1000


class ListedItem(QueueItem):
    """An item, as `factstream queue` lists it."""

    position: int
    copies: int = Field(description="The posts in the queue that make the same claim, this one included.")


class ListedClaim(Frozen):
    """A claim, as `factstream queue --claims` lists it. From `post_id` on, it shows its most urgent item."""

    claim_id: str
    text: str | None = Field(description="What a decision on the claim is about.")
    decision: DecisionLabel | None = Field(description="If it is decided, these posts did not inherit that.")
    copies: int
    reach: int = Field(description="The posts on record that make the claim, queued or not.")
    growth: int | None = Field(description="If the claim was found spreading: its posts in the last hour.")
    examples: tuple[PostPreview, ...] = Field(description="The posts through which it was then checked.")
    post_ids: tuple[str, ...]
    post_id: str
    label: str
    claim: str
    explanation: str
    post: PostPreview | None
    rationale: Rationale | None
    sources: tuple[Citation, ...]
    matches: tuple[Match, ...]


def list_items(connection: Connection, limit: int | None) -> Iterator[ListedItem]:
    now, claims, listed = datetime.now(UTC), list[str](), 0
    for claim in connection.execute(_claims_in_order(now).limit(limit)).all():
        if not limit or listed < limit:
            claims.append(claim.claim_id)
            listed += claim.copies
    places = [(row.post, len(its)) for _, its in _by_claim(connection, claims, now) for row in its][:limit]
    for some in batched(enumerate(places, 1), _AT_ONCE):
        found = _load(connection, [key for _, (key, _) in some])
        yield from (_listed(found[key], position, copies) for position, (key, copies) in some)


def list_claims(connection: Connection, limit: int | None) -> Iterator[ListedClaim]:
    now = datetime.now(UTC)
    ids = connection.scalars(_claims_in_order(now).limit(limit)).all()
    for some in batched(_by_claim(connection, ids, now), _AT_ONCE):
        first, ids = _load(connection, [its[0].post for _, its in some]), [id for id, _ in some]
        claims, reach = load_claims(connection, ids), reach_of(connection, ids)
        growth, examples = _growth_of(connection, ids, now), _examples_of(connection, ids)
        for id, its in some:
            claim = claims.get(id)
            yield ListedClaim.model_validate(
                vars(first[its[0].post])
                | {
                    "claim_id": id,
                    "text": claim and claim.text,
                    "decision": claim and claim.decision and claim.decision.label,
                }
                | {
                    "copies": len(its),
                    "reach": reach.get(id, len(its)),
                    "growth": growth.get(id),
                    "examples": examples[id],
                    "post_ids": [row.post_id for row in its],
                }
            )


def find_items(connection: Connection, keys: Collection[bytes]) -> dict[bytes, ListedItem]:
    """Those of the posts that are in the queue, each with its place."""
    now = datetime.now(UTC)
    ids = set(connection.scalars(select(items.c.claim_id).where(items.c.post.in_(keys))))
    if not ids:
        return {}
    claims = _claims(now).subquery()
    ahead = func.sum(claims.c.copies).over(order_by=_urgency(claims.c)) - claims.c.copies
    placed = select(claims.c.claim_id, ahead).subquery()
    before = {id: int(n) for id, n in connection.execute(select(placed).where(placed.c.claim_id.in_(ids)))}
    wanted = set(keys)
    places = {
        row.post: (before[id] + number, len(its))
        for id, its in _by_claim(connection, list(before), now)
        for number, row in enumerate(its, 1)
        if row.post in wanted
    }
    return {key: _listed(item, *places[key]) for key, item in _load(connection, places).items()}


def queue_length(connection: Connection) -> int:
    return connection.execute(select(func.count()).where(items.c.expires_at > datetime.now(UTC))).scalar_one()


def reach_of(connection: Connection, claim_ids: Collection[str]) -> dict[str, int]:
    members = union(
        select(posts.c.claim_id, posts.c.post).where(posts.c.claim_id.in_(claim_ids)),
        select(trend_posts.c.trend, trend_posts.c.post).where(trend_posts.c.trend.in_(claim_ids)),
    ).subquery()
    return dict(connection.execute(select(members.c[0], func.count()).group_by(members.c[0])).all())


def _growth_of(connection: Connection, claim_ids: Collection[str], now: datetime) -> dict[str, int]:
    is_new = trend_posts.c.trend.in_(claim_ids), trend_posts.c.seen_at > now - timedelta(hours=1)
    counts = select(trend_posts.c.trend, func.count()).where(*is_new).group_by(trend_posts.c.trend)
    trends = connection.scalars(
        select(trend_posts.c.example_of).where(trend_posts.c.example_of.in_(claim_ids))
    )
    return dict.fromkeys(trends, 0) | dict(connection.execute(counts).all())


def _examples_of(connection: Connection, claim_ids: Collection[str]) -> dict[str, list[PostPreview]]:
    query = select(trend_posts.c.post).where(trend_posts.c.example_of.in_(claim_ids))
    examples = defaultdict[str, list[PostPreview]](list)
    for _, item in sorted(_load(connection, connection.scalars(query).all()).items()):
        if item.post and item.trend and item.claim_id == item.trend:
            examples[item.trend].append(item.post)
    return examples


def _claims(now: datetime) -> Select[*tuple[Any, ...]]:
    columns = (
        func.count().label("copies"),
        func.min(items.c.tier).label("tier"),
        func.max(items.c.risk).label("risk"),
    )
    return select(items.c.claim_id, *columns).where(items.c.expires_at > now).group_by(items.c.claim_id)


def _claims_in_order(now: datetime) -> Select[*tuple[Any, ...]]:
    claims = _claims(now)
    return claims.order_by(*_urgency(claims.selected_columns))


def _urgency(claim: Any) -> list[Any]:
    """Refuted first, then what is matched or spreading, then by number of copies, then by risk."""
    return [claim.tier, claim.copies.desc(), claim.risk.desc(), claim.claim_id]


def _by_claim(
    connection: Connection, ids: Sequence[str], now: datetime
) -> Iterator[tuple[str, list[AnyRow]]]:
    """In the order of `ids`, each with its items, most urgent first."""
    columns = items.c.claim_id, items.c.tier, items.c.risk, items.c.post_id, items.c.post
    for some in batched(ids, _AT_ONCE):
        found = defaultdict[str, list[AnyRow]](list)
        query = select(*columns).where(items.c.claim_id.in_(some), items.c.expires_at > now)
        for row in connection.execute(query.order_by(items.c.tier, items.c.risk.desc(), items.c.post_id)):
            found[row.claim_id].append(row)
        yield from ((id, found[id]) for id in some)


def _load(connection: Connection, keys: Collection[bytes]) -> dict[bytes, QueueItem]:
    rows = connection.execute(select(posts.c.post, posts.c.entry).where(posts.c.post.in_(keys)))
    entries = {key: QueueChange.model_validate_json(entry).entry for key, entry in rows if entry}
    return {key: entry for key, entry in entries.items() if isinstance(entry, QueueItem)}


def _listed(item: QueueItem, position: int, copies: int) -> ListedItem:
    return ListedItem(**vars(item), position=position, copies=copies)
