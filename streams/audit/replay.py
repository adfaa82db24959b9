"""The label events of a time range, as JSON Lines or CSV."""

import re
from collections.abc import AsyncIterator, Collection, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import batched

from sqlalchemy import Connection, select

from streams.core.events import EARLIEST, LATEST, LabelEvent
from streams.core.failures import BadRecord, Notice, Report
from streams.core.fields import key_of
from streams.database.connection import Database
from streams.database.erasures import Erased
from streams.database.events import StoredEvent, read_events, row_id
from streams.database.installation import read_installation, removal_notice
from streams.database.tables import events, posts
from streams.kafka.cluster import Cluster
from streams.kafka.reading.ranges import oldest_records, read_topic
from streams.kafka.records import read_label
from streams.queue.redaction import without_quotes

# An event may be committed after later ones, so retention removes a few that are newer than some it leaves.
_OUT_OF_ORDER = timedelta(minutes=10)

# Without the byte order mark, Excel does not take a file for UTF-8.
CSV_HEADER = (
    "\N{BYTE ORDER MARK}labeled_at,post_id,stage,label,reason,risk,threshold,model,evidence,"
    "claim,explanation,sources,matches,event_id,content_hash\r\n"
).encode()
# A spreadsheet that splits at semicolons or tabs ignores our quotes, so a cell may start after those too.
_BEFORE_A_FORMULA = re.compile(r'[;\t\r\n](?=[ "\0]*[=+\-@＝＋－＠]|(?<=^;)[\t\r\n])')
_is_plain = re.compile(r"[a-zA-Z0-9][a-zA-Z0-9 _.:/-]*").fullmatch


@dataclass(frozen=True)
class Selection:
    since: datetime | None = None
    until: datetime | None = None
    labels: Collection[str] = ()
    model: str = ""
    """A model's version, or the start of one."""

    def wants(self, event: LabelEvent) -> bool:
        return (not self.labels or event.label in self.labels) and (event.model or "").startswith(self.model)


async def select_events(
    cluster: Cluster, database: Database, selection: Selection, report: Report
) -> AsyncIterator[list[StoredEvent]]:
    """From the database what the topic has dropped, and then from the topic, without what has been erased.

    A record that is no event is reported, whatever the selection.
    """
    await cluster.require(cluster.topics.labels)
    since, until = selection.since or EARLIEST, selection.until or LATEST
    cut, oldest = await oldest_records(cluster, cluster.topics.labels)
    ours = await database.read(read_installation)
    if (removed := ours.removed_before if ours.started_at else cut) and removed > since:
        report(Notice(f"{removal_notice(removed)}, so the range is incomplete"))

    boundary = cut + _OUT_OF_ORDER if cut else oldest
    async for page in read_events(
        database, events.c.labeled_at >= since, events.c.labeled_at < min(boundary, until)
    ):
        yield [stored for stored in page if selection.wants(stored.event)]

    erased, redacted = await database.read(Erased.load), await database.read(_redacted_posts)

    def is_in_doubt(event: LabelEvent) -> bool:
        has_words = event.verdict or event.post or event.matches
        return event.labeled_at < boundary or bool(has_words and key_of(event.post_id) in redacted)

    async for records in read_topic(cluster, cluster.topics.labels, selection.since, selection.until):
        batch = []
        for record in records:
            if isinstance(event := read_label(record), BadRecord):
                report(event)
            elif selection.wants(event) and not erased.covers_event(event):
                batch.append(StoredEvent(event, record.value))
        if in_doubt := {n: each for n, each in enumerate(batch) if is_in_doubt(each.event)}:
            stored = await database.read(_stored_forms, [event for event, _ in in_doubt.values()])
            shown = {n: _as_shown(each, stored, boundary, redacted) for n, each in in_doubt.items()}
            batch = list(filter(None, (shown.get(n, each) for n, each in enumerate(batch))))
        yield batch


def _redacted_posts(connection: Connection) -> set[bytes]:
    return set(connection.scalars(select(posts.c.post).where(posts.c.redacted_at.is_not(None))))


def _stored_forms(connection: Connection, wanted: Iterable[LabelEvent]) -> dict[tuple[bytes, int], bytes]:
    found = dict[tuple[bytes, int], bytes]()
    for keys in batched({key_of(event.post_id) for event in wanted}, 5000):
        query = select(events.c.post, events.c.id, events.c.body).where(events.c.post.in_(keys))
        found |= {(post, id): body for post, id, body in connection.execute(query)}
    return found


def _as_shown(
    read: StoredEvent, stored: dict[tuple[bytes, int], bytes], boundary: datetime, redacted: Collection[bytes]
) -> StoredEvent | None:
    """None, if it has been given from the database already."""
    event = read.event
    if body := stored.get((key := key_of(event.post_id), row_id(event))):
        return None if event.labeled_at < boundary else StoredEvent.unpack(body)
    if key not in redacted:
        return read
    quoted = {match.claim for match in event.matches if match.claim_id and match.claim}
    return StoredEvent.of(without_quotes(event.without_words(), quoted))


def as_json_lines(batch: Iterable[StoredEvent]) -> bytes:
    """The stored bytes. In valid JSON a line break is only ever spacing."""
    return b"".join([stored.replace(b"\n", b" ").replace(b"\r", b" ") + b"\n" for _, stored in batch])


def as_csv(batch: Iterable[StoredEvent]) -> bytes:
    """The `csv` module would take longer over a row than it takes to read and check the event."""
    return b"".join([_row(event).encode() for event, _ in batch])


def _row(event: LabelEvent) -> str:
    found = _findings(event) if event.verdict or event.matches else ",,,"
    risk, threshold = event.risk, event.threshold
    return (
        f"{event.labeled_at.isoformat()},{_cell(event.post_id)},{event.stage},{event.label},"
        f"{_cell(event.reason)},{'' if risk is None else risk},{'' if threshold is None else threshold},"
        f"{_cell(event.model)},{_cell(event.evidence)},{found},"
        f"{_cell(event.event_id)},{_cell(event.content_hash)}\r\n"
    )


def _findings(event: LabelEvent) -> str:
    matches = " ".join(match.url or match.id for match in event.matches)
    if not (verdict := event.verdict):
        return f",,,{_cell(matches)}"
    cited = {quote.url or quote.document_id: None for step in verdict.steps for quote in step.citations}
    return ",".join(map(_cell, [verdict.claim, verdict.explanation, " ".join(cited), matches]))


def _cell(text: str | None) -> str:
    """An apostrophe in front keeps a spreadsheet from running a cell as a formula."""
    if not text or _is_plain(text):
        return text or ""
    inert = _BEFORE_A_FORMULA.sub(r"\g<0>'", f";{text}")[1:]
    return '"' + inert.replace('"', '""') + '"'
