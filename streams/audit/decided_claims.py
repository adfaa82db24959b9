"""Applies decisions on claims: to new posts through the evidence, and to recent ones by checking them again.

One verify worker runs this, because it has the evidence and the models.
"""

import asyncio
import gc
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

import structlog
from sqlalchemy import Column, Connection, bindparam, select, union, update

from streams.audit.evidence_changes import EvidenceChanges, StaleLabel
from streams.audit.originals import OriginalPosts
from streams.audit.own_fact_checks import OwnFactChecks
from streams.audit.recheck import Rechecker, undecided_events
from streams.core.concurrency import run_concurrently
from streams.core.events import LabelEvent
from streams.core.evidence import DECIDED_CLAIM
from streams.database.connection import Database
from streams.database.tables import claims, events, items, posts, trend_posts
from streams.evidence.index import Index
from streams.evidence.store import EvidenceStore
from streams.queue.state_store import POSTS_AT_ONCE, load_states, lock_queue
from streams.stages.retry import retry_on_outage

_PAUSE_SECONDS = 0.5
# Posts that were being labelled as the fact-check came have reached the database by then.
_SETTLE_SECONDS = 3
_MOST_POSTS, _MOST_WITH_IMAGES = 100_000, 1000

log = structlog.get_logger()


@dataclass
class DecisionApplier:
    database: Database
    store: EvidenceStore
    own: OwnFactChecks
    originals: OriginalPosts
    look_back: timedelta
    _publishing: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def run(self) -> None:
        """Runs until cancelled. A long look back holds up no new decision."""
        await run_concurrently(
            *map(_repeat, [self._current_index, self._recheck_members, self._recheck_recent])
        )

    async def _current_index(self) -> Index:
        async with self._publishing:
            await self.own.publish()
        return await asyncio.to_thread(self.store.current)

    async def _recheck_members(self) -> None:
        """The posts that are known to make a claim, once it is decided, reversed or undone."""
        while due := await self.database.read(_due_posts):
            index = await self._current_index()
            stale = [
                StaleLabel(e, "revised", ()) for _, e in due.values() if e and e.evidence != index.version
            ]
            await Rechecker(self.originals, self.database, index).send(stale)
            await self.database.write(_clear, posts.c.recheck, {key: mark for key, (mark, _) in due.items()})

    async def _recheck_recent(self) -> None:
        """Other posts may make the claim in other words, or have passed the screen."""
        if due := await self.database.read(_due_claims):
            await self._current_index()
            await asyncio.sleep(_SETTLE_SECONDS)
            await self._compare_recent(await self._current_index(), due)
            await self.database.write(_clear, claims.c.look_back, due)
            gc.collect()  # The comparison's caches hold that version of the evidence, and so its files.

    async def _compare_recent(self, index: Index, due: Collection[str]) -> None:
        ids = {DECIDED_CLAIM + id for id in due}
        if index.own and (
            checks := {record.id: record for record in index.own.records() if record.id in ids}
        ):
            changes = EvidenceChanges(
                index.own,
                checks,
                lambda version: () if version == index.version else checks,
                reasons=["new_fact_check"],
            )
            rechecker = Rechecker(self.originals, self.database, index, _MOST_WITH_IMAGES)
            sent = [
                result
                async for result in rechecker.send_stale(self._recent(due), changes)
                if result.outcome == "sent"
            ]
            log.info("compared recent posts with decided claims", claims=len(checks), checked_again=len(sent))

    async def _recent(self, claim_ids: Collection[str]) -> AsyncIterator[list[LabelEvent]]:
        """The queue and the posts that were counted for these claims, and then the newest other posts."""
        counted = select(trend_posts.c.post).where(trend_posts.c.trend.in_(claim_ids))
        is_first = events.c.post.in_(union(select(items.c.post), counted))
        async for page in undecided_events(self.database, is_first, newest_first=True):
            yield page
        now, left = datetime.now(UTC), _MOST_POSTS
        is_recent = events.c.labeled_at.between(now - self.look_back, now)
        is_other = ~select(items).where(items.c.post == events.c.post).exists()
        is_other &= ~counted.where(trend_posts.c.post == events.c.post).exists()
        async for page in undecided_events(self.database, is_recent, is_other, newest_first=True):
            yield page
            if (left := left - len(page)) <= 0:
                log.warning(
                    "only the newest posts were compared; `factstream recheck` compares more",
                    posts=_MOST_POSTS,
                )
                return


async def _repeat(work: Callable[[], Awaitable[object]]) -> None:
    while True:
        await retry_on_outage(work)
        await asyncio.sleep(_PAUSE_SECONDS)


def _due_posts(connection: Connection) -> dict[bytes, tuple[str, LabelEvent | None]]:
    query = select(posts.c.post, posts.c.recheck).where(posts.c.recheck.is_not(None)).limit(POSTS_AT_ONCE)
    marks = dict(connection.execute(query).all())
    states = load_states(connection, marks.keys()) if marks else {}
    return {key: (marks[key], state.latest) for key, state in states.items()}


def _due_claims(connection: Connection) -> dict[str, datetime]:
    query = select(claims.c.id, claims.c.look_back).where(claims.c.look_back.is_not(None))
    return dict(connection.execute(query).all())


def _clear(
    connection: Connection, column: Column[Any], done: Mapping[bytes, str] | Mapping[str, datetime]
) -> None:
    """A mark that has been set anew meanwhile stays."""
    lock_queue(connection)
    (key,) = column.table.primary_key
    clearing = (
        update(column.table)
        .where(key == bindparam("key"), column == bindparam("mark_read"))
        .values({column: None})
    )
    connection.execute(clearing, [{"key": each, "mark_read": mark} for each, mark in done.items()])
