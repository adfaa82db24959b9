"""Erases a post or an author, and says what that could not reach."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta

from pydantic import Field
from sqlalchemy import Connection, func, select

from streams.core.erasure import Erasure
from streams.core.fields import Frozen
from streams.database.connection import Database
from streams.database.installation import read_installation
from streams.database.tables import claims, posts
from streams.kafka.admin.topics import days_kept
from streams.kafka.cluster import Cluster
from streams.kafka.records import write_erasure
from streams.kafka.sending import send_messages
from streams.queue.erasure import apply_erasure

_WAIT_SECONDS = 3


class Remainder(Frozen):
    where: str
    until: datetime | None = Field(None, description="Null if it is not known, or there is no limit.")
    detail: str


class EraseResult(Frozen):
    erased: int = Field(description="The number of posts.")
    hash: str
    at: datetime
    moderator: str | None
    withdrawn_claims: list[str] = Field(
        description="Decided claims that lost their wording, and so their fact-check."
    )
    pending: list[str] = Field(description="What a worker has yet to do.")
    remains: list[Remainder]


async def erase(
    cluster: Cluster,
    database: Database,
    erasure: Erasure,
    lifetime: timedelta,
    update_evidence: Callable[[], Awaitable[None]],
) -> EraseResult:
    """It goes to its topic first, so that a database restored from a backup is erased again."""
    await send_messages(cluster, [write_erasure(erasure, cluster.topics)])
    count = await database.write(apply_erasure, erasure, lifetime)
    if await database.read(_is_evidence_behind):
        await update_evidence()
    deadline = time.monotonic() + _WAIT_SECONDS
    while (pending := await database.read(_pending)) and time.monotonic() < deadline:  # noqa: ASYNC110
        await asyncio.sleep(0.05)
    await asyncio.to_thread(database.drop_log)
    remains = [*await _topics(cluster, erasure.at), *_out_of_reach(database, erasure)]
    return EraseResult(
        erased=count,
        hash=erasure.key,
        at=erasure.at,
        moderator=erasure.moderator,
        withdrawn_claims=await database.read(_withdrawn_since, erasure.at),
        pending=pending,
        remains=remains,
    )


def _withdrawn_since(connection: Connection, since: datetime) -> list[str]:
    is_wordless = claims.c.is_redacted, claims.c.text.is_(None), claims.c.decision.is_not(None)
    return list(connection.scalars(select(claims.c.id).where(claims.c.changed_at >= since, *is_wordless)))


def _is_evidence_behind(connection: Connection) -> bool:
    ours = read_installation(connection)
    return bool(0 < ours.evidence_revision < ours.claims_revision)


def _pending(connection: Connection) -> list[str]:
    untold = select(func.count()).where(posts.c.changed_at.is_not(None), posts.c.mark.startswith("erased"))
    pending = {
        "The queue topic and the receivers have not been told, so the database still has the ids for that. "
        "A queue worker does it once it runs.": connection.scalar(untold),
        "The evidence may still have a fact-check that was made from these words. "
        "A verify worker removes it once it runs.": _is_evidence_behind(connection),
    }
    return [message for message, is_pending in pending.items() if is_pending]


async def _topics(cluster: Cluster, now: datetime) -> list[Remainder]:
    names = sorted({cluster.topics.posts, *cluster.topics.with_personal_data()})
    configs, remains = await cluster.configs(*names), []
    for name in names:
        days = days_kept(configs[name]) if name in configs else None
        if days is None:
            detail = "Its retention could not be read: that takes the DescribeConfigs ACL."
        else:
            detail = "Kafka cannot erase one record." + " This topic has no time limit." * math.isinf(days)
        until = now + timedelta(days=days) if days is not None and days < 1e6 else None
        remains.append(Remainder(where=f"topic {name}", until=until, detail=detail))
    return remains


def _out_of_reach(database: Database, erasure: Erasure) -> list[Remainder]:
    places = {
        "backups of the database": "Until you delete them. A restored backup is erased again.",
        "earlier exports, and receivers": "Delete your exports. Receivers get an `erased` removal.",
    }
    if not database.file:
        places["PostgreSQL's free space and write-ahead log"] = "Until they are reused. No query reads them."
    if erasure.kind == "author":
        places["posts that came without an author"] = (
            "They cannot be found by author. Erase them by their ids."
        )
    return [Remainder(where=where, detail=detail) for where, detail in places.items()]
