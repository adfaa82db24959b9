"""Copies of a post are checked once, even while the first is still being checked."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from importlib.metadata import version

from sqlalchemy import Connection, delete, select

from streams.core.fields import digest, key_of
from streams.core.verdict import NOT_CHECKED
from streams.database.connection import Database, upsert
from streams.database.tables import findings
from streams.evidence.matching.excerpts import excerpts_of, sections_of
from streams.metrics import VERDICTS_REUSED
from streams.ragar.claims import CHARACTERS_READ, normalize_post
from streams.ragar.verifier import Finding, Request, Verifier

_RELEASE = version("factstream")
_WEB_SECONDS = 3600
_LONGEST_SECONDS = 10**9


@dataclass
class _Check:
    task: asyncio.Task[Finding]
    posts: int = 0
    """Those that wait for it."""


class VerdictCache:
    """Two posts are copies if the verifier would read the same from both, so reuse changes no verdict."""

    def __init__(self, verifier: Verifier, database: Database, seconds: float) -> None:
        self._verifier, self._database = verifier, database
        # The web changes without telling us.
        self._seconds = min(seconds, _WEB_SECONDS) if verifier.web.configured else seconds
        self._in_flight: dict[str, _Check] = {}

    async def check(self, request: Request, post_id: str) -> Finding:
        """A finding is stored as the first post's, and is erased with it."""
        key = await asyncio.to_thread(self._key, request)
        is_copy = key in self._in_flight
        if not is_copy:
            self._in_flight[key] = _Check(asyncio.create_task(self._check_once(key, request, post_id)))
        check = self._in_flight[key]
        check.posts += 1
        try:
            finding = await asyncio.shield(check.task)
        finally:
            check.posts -= 1
            # The check outlives a caller that is cancelled only while a copy waits for it.
            if not check.posts:
                del self._in_flight[key]
                check.task.cancel()
                await asyncio.gather(check.task, return_exceptions=True)
        VERDICTS_REUSED.inc(is_copy)
        return finding.model_copy(update={"evidence": request.index.version})

    def _key(self, request: Request) -> str:
        method = [_RELEASE, self._verifier.strategy, self._verifier.name, self._verifier.reasoner.prompts]
        content, index = request.content, request.index
        is_cut = len(content.text) > CHARACTERS_READ
        # A stance is read with the emoji, and from any part of the post.
        matched = excerpts_of(sections_of(content)) if request.confirmed.matches else None
        images = [request.image_texts, request.has_unread_images]
        # A decision on another claim changes the evidence's version, but not this verdict.
        evidence = [
            index.published_version,
            [m for m in request.confirmed.matches if m.claim_id],
            bool(index.version),
        ]
        setting = [method, evidence, request.day, request.is_match_only, is_cut, matched, images]
        return digest(repr(setting), normalize_post(content.text), *content.images)

    async def _check_once(self, key: str, request: Request, post_id: str) -> Finding:
        if self._seconds and (finding := await self._database.read(self._recall, key)):
            VERDICTS_REUSED.inc()
            return finding
        finding = await self._verifier.check(request)
        if self._seconds and finding.reason not in NOT_CHECKED:
            await self._database.write(self._remember, key, finding, post_id)
        return finding

    def _recall(self, connection: Connection, key: str) -> Finding | None:
        query = select(findings.c.finding).where(findings.c.key == key, findings.c.at > self._oldest())
        stored = connection.scalar(query)
        return Finding.model_validate_json(stored) if stored else None

    def _remember(self, connection: Connection, key: str, finding: Finding, post_id: str) -> None:
        connection.execute(delete(findings).where(findings.c.at <= self._oldest()))
        row = {
            "key": key,
            "post": key_of(post_id),
            "at": datetime.now(UTC),
            "finding": finding.model_dump_json(),
        }
        upsert(connection, findings, [row])

    def _oldest(self) -> datetime:
        return datetime.now(UTC) - timedelta(seconds=min(self._seconds, _LONGEST_SECONDS))
