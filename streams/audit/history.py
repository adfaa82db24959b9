"""All that the database holds about a post, or an author."""

from collections.abc import Collection, Iterator
from datetime import datetime
from itertools import batched

from pydantic import Field
from sqlalchemy import Connection, select

from streams.core.events import LabelEvent
from streams.core.fields import Frozen, key_of
from streams.database.connection import AnyRow
from streams.database.events import events_by
from streams.database.installation import read_installation
from streams.database.tables import dead_letters, decisions, erasures
from streams.kafka.reading.dead_letters import DeadLetter
from streams.queue.decision import DecisionLabel, ModeratorDecision
from streams.queue.items import QueueChange, QueueItem, Removal
from streams.queue.letters import letters_of
from streams.queue.listing import ListedItem, find_items, queue_length
from streams.queue.post_state import PostState
from streams.queue.state_store import POSTS_AT_ONCE, load_states, post_rows
from streams.queue.versions import in_order


class PostDecision(ModeratorDecision):
    inherited: bool = Field(description="Whether it was made on the post's claim.")


class History(Frozen):
    post_id: str
    decision: DecisionLabel | None = Field(description="The decision that stands, which outranks the label.")
    label: str | None = Field(description="The current label.")
    claim_id: str | None
    trend: str | None = Field(description="The spreading claim in whose reach it is counted.")
    events: tuple[LabelEvent, ...] = Field(description="In the order of `rank`, and each id once.")
    decisions: tuple[PostDecision, ...]
    claim_decisions: tuple[ModeratorDecision, ...] = Field(description="Whether it inherited them or not.")
    dead_letters: tuple[DeadLetter, ...]
    queue: ListedItem | Removal | None = Field(description="Its item, or why it left.")
    queue_length: int | None
    removed_before: datetime | None = Field(description="Retention has removed events from before this.")
    standing: ModeratorDecision | None = Field(exclude=True)
    current: LabelEvent | None = Field(exclude=True)


class PastErasure(Frozen):
    kind: str
    at: datetime
    moderator: str | None
    posts: int | None


def histories(connection: Connection, keys: Collection[bytes]) -> Iterator[History]:
    """Of those of the posts of which anything is on record."""
    removed_before = read_installation(connection).removed_before
    for some in batched(keys, POSTS_AT_ONCE):
        states, rows, listed = (
            load_states(connection, some),
            post_rows(connection, some),
            find_items(connection, some),
        )
        letters, length = letters_of(connection, some), queue_length(connection) if listed else None
        on_claims = _claim_decisions(
            connection, {id for state in states.values() for id in _claims_of(state)}
        )
        for key, state in states.items():
            its_letters = tuple(letter for post, letter in letters if post == key)
            ids = (each.post_id for kind in (state.events, state.decisions, its_letters) for each in kind)
            if post_id := next(ids, None):
                yield History(
                    post_id=post_id,
                    decision=state.decision.label if state.decision else None,
                    label=state.current.label if state.current else None,
                    claim_id=state.claim.id if state.claim else None,
                    trend=state.trend.trend if state.trend else None,
                    events=tuple(in_order({event.event_id: event for event in state.events}.values())),
                    decisions=_decisions(state),
                    claim_decisions=tuple(each for each in on_claims if each.claim_id in _claims_of(state)),
                    dead_letters=its_letters,
                    queue=listed.get(key) or _removal(rows.get(key)),
                    queue_length=length if key in listed else None,
                    removed_before=removed_before,
                    standing=state.decision,
                    current=state.current,
                )


def posts_by(connection: Connection, author: str) -> list[bytes]:
    """Oldest first."""
    key = key_of(author)
    events = sorted(events_by(connection, key), key=lambda event: event.posted_at)
    unlabelled = filter(
        None, connection.scalars(select(dead_letters.c.post).where(dead_letters.c.author == key))
    )
    return list(dict.fromkeys([*(key_of(event.post_id) for event in events), *unlabelled]))


def past_erasures(connection: Connection, id: str, *kinds: str) -> list[PastErasure]:
    query = (
        select(erasures)
        .where(erasures.c.key == key_of(id), erasures.c.kind.in_(kinds))
        .order_by(erasures.c.at)
    )
    return [PastErasure.model_validate(row._asdict()) for row in connection.execute(query)]


def all_decisions(connection: Connection) -> Iterator[ModeratorDecision]:
    """Oldest first."""
    query = select(decisions.c.body).order_by(decisions.c.decided_at).execution_options(yield_per=1000)
    return map(ModeratorDecision.model_validate_json, connection.scalars(query))


def _claims_of(state: PostState) -> set[str]:
    matched = (match.claim_id for event in state.events if event.stage == "verify" for match in event.matches)
    return set(filter(None, [state.claim.id if state.claim else None, *matched]))


def _claim_decisions(connection: Connection, ids: Collection[str]) -> list[ModeratorDecision]:
    query = select(decisions.c.body).where(decisions.c.claim_id.in_(ids)).order_by("decided_at")
    return list(map(ModeratorDecision.model_validate_json, connection.scalars(query)))


def _decisions(state: PostState) -> tuple[PostDecision, ...]:
    inherited = [state.decision] if state.decision and state.decision.claim_id else []
    made = sorted([*state.decisions, *inherited], key=lambda decision: decision.rank)
    return tuple(PostDecision(**vars(decision), inherited=bool(decision.claim_id)) for decision in made)


def _removal(row: AnyRow | None) -> Removal | None:
    entry = QueueChange.model_validate_json(row.entry).entry if row and row.entry else None
    if isinstance(entry, QueueItem):  # It has expired, and no worker has seen that yet.
        return Removal.of(entry.post_id, "expired", entry.change_id, entry.expires_at, entry.revision)
    return entry
